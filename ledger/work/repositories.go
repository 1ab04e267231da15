package work

import (
	"path"
	"slices"
	"strings"

	"creatura/ledger/entry"
	"creatura/ledger/store"
)

// These limit how much a member can add to the view of root commits.
const (
	maxRepositoryNameBytes = 4 << 10
	maxRootCommitBytes     = 64
	maxRootCommitCount     = 64
)

// Repository records that a clone with this name descends from a root commit. Each pair is written once in a fleet.
type Repository struct {
	Name       string `cbor:"1,keyasint" json:"name"`
	RootCommit string `cbor:"2,keyasint" json:"root_commit"`
	// IsStated is set if a user chose the name, instead of deriving it from the remote.
	IsStated bool `cbor:"3,keyasint,omitempty" json:"stated,omitempty"`
}

func (*Repository) Kind() entry.Kind { return entry.KindRepository }

// FoldRepository adds a root commit to the state of a repository name.
func (v *View) FoldRepository(_ *entry.Opened, repository *Repository) {
	if len(repository.Name) > maxRepositoryNameBytes || len(repository.RootCommit) > maxRootCommitBytes {
		return
	}
	state := store.Edit[repositoryState](v.txn, store.RootCommits.Key([]byte(repository.Name)))
	state.IsStated = state.IsStated || repository.IsStated
	if index, isKnown := slices.BinarySearch(state.RootCommits, repository.RootCommit); !isKnown {
		roots := slices.Insert(state.RootCommits, index, repository.RootCommit)
		state.RootCommits = roots[:min(len(roots), maxRootCommitCount)]
	}
}

// repositoryState is the fold of the Repository entries with one name.
type repositoryState struct {
	RootCommits []string `cbor:"1,keyasint"`
	IsStated    bool     `cbor:"2,keyasint,omitempty"`
}

func (v *View) loadRepository(name string) repositoryState {
	var state repositoryState
	v.txn.Get(store.RootCommits.Key([]byte(name)), &state)
	return state
}

// HasRepository reports whether folding repository would change nothing.
func (v *View) HasRepository(repository *Repository) bool {
	state := v.loadRepository(repository.Name)
	isFull := len(state.RootCommits) == maxRootCommitCount
	hasRoot := isFull || slices.Contains(state.RootCommits, repository.RootCommit)
	return hasRoot && (state.IsStated || !repository.IsStated)
}

// HasCommonRoot reports whether clones with the names a and b are known to descend from one commit.
func (v *View) HasCommonRoot(a, b string) bool {
	rootsB := v.loadRepository(b).RootCommits
	return slices.ContainsFunc(v.loadRepository(a).RootCommits, func(root string) bool {
		return slices.Contains(rootsB, root)
	})
}

// IsSameRepository reports whether the names a and b refer to clones of one project.
//
// Their last path elements must be equal, which separates projects created from one template. A common root commit then
// decides, which matches forks and aliases of a host. If a root commit is unknown, as in a shallow clone, or users have
// stated both names, the names must be equal except for their hosts.
func (v *View) IsSameRepository(a, b string) bool {
	if a == b {
		return true
	}
	if a == "" || b == "" || GetRepositoryBase(a) != GetRepositoryBase(b) {
		return false
	}
	stateA, stateB := v.loadRepository(a), v.loadRepository(b)
	if len(stateA.RootCommits) > 0 && len(stateB.RootCommits) > 0 && (!stateA.IsStated || !stateB.IsStated) {
		return v.HasCommonRoot(a, b)
	}
	_, pathA, hasHostA := strings.Cut(normalizeRepositoryName(a), "/")
	_, pathB, hasHostB := strings.Cut(normalizeRepositoryName(b), "/")
	return hasHostA && hasHostB && pathA == pathB
}

// GetRepositoryBase returns the last path element of name, which all names of one project have in common.
func GetRepositoryBase(name string) string { return path.Base(normalizeRepositoryName(name)) }

// normalizeRepositoryName folds case, and removes the git configuration comment that format 1 stored after a URL.
func normalizeRepositoryName(name string) string {
	if strings.Contains(name, "/") {
		name, _, _ = strings.Cut(name, ";")
	}
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), ".git")
}
