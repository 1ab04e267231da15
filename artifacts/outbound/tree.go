package outbound

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A Reason is the cause of an omission.
type Reason string

// The reasons for an omission.
const (
	ReasonHome        Reason = "home"
	ReasonCredential  Reason = "credential"
	ReasonState       Reason = "state"
	ReasonHidden      Reason = "hidden"
	ReasonUnsupported Reason = "unsupported"
)

// An Omission is a file or a directory that is not sent.
type Omission struct {
	// Path is slash-separated and relative to the root of its tree.
	Path   string `json:"path"`
	Reason Reason `json:"reason"`
}

// ErrInvalidInclude means that a path which the user asked to include is not a file within the tree.
var ErrInvalidInclude = errors.New("invalid --include")

// A Tree selects the files below one directory that may be sent. Names are slash-separated and relative to it.
type Tree struct {
	checker  *Checker
	root     string
	included map[string]bool
	omitted  map[string]Reason
}

// NewTree returns the tree at root. The files at includedPaths may be sent even if they look like credentials.
func (c *Checker) NewTree(root string, includedPaths []string) (*Tree, error) {
	absoluteRoot, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	tree := &Tree{
		checker:  c,
		root:     resolveLinks(absoluteRoot),
		included: map[string]bool{},
		omitted:  map[string]Reason{},
	}
	if c.isDirectoryInHome(tree.root) {
		return nil, &HomeError{Path: root}
	}
	for _, includedPath := range includedPaths {
		if err := tree.includeFile(includedPath); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

func (t *Tree) includeFile(includedPath string) error {
	absolutePath, err := filepath.Abs(includedPath)
	if err != nil {
		return err
	}
	absolutePath = filepath.Join(resolveLinks(filepath.Dir(absolutePath)), filepath.Base(absolutePath))
	relativePath, err := filepath.Rel(t.root, absolutePath)
	if err != nil || !filepath.IsLocal(relativePath) {
		return fmt.Errorf("%w %s: it is outside %s", ErrInvalidInclude, includedPath, t.root)
	}
	name := filepath.ToSlash(relativePath)
	if err := t.CheckFile(name); err != nil {
		return fmt.Errorf("%w %s: %w", ErrInvalidInclude, includedPath, err)
	}
	info, err := os.Lstat(absolutePath)
	if err != nil {
		return fmt.Errorf("%w %s: %w", ErrInvalidInclude, includedPath, err)
	}
	if !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink {
		return fmt.Errorf("%w %s: it is not a file; pass --include once for each file", ErrInvalidInclude, includedPath)
	}
	t.included[name] = true
	return nil
}

// Included returns the sorted names of the files that were included explicitly.
func (t *Tree) Included() []string { return slices.Sorted(maps.Keys(t.included)) }

// IsIncluded reports whether the file name was included explicitly.
func (t *Tree) IsIncluded(name string) bool { return t.included[name] }

// Omit records that name is not sent.
func (t *Tree) Omit(name string, reason Reason) { t.omitted[name] = reason }

// Omissions returns all omissions, sorted by path.
func (t *Tree) Omissions() []Omission {
	omissions := []Omission{}
	for _, name := range slices.Sorted(maps.Keys(t.omitted)) {
		omissions = append(omissions, Omission{Path: name, Reason: t.omitted[name]})
	}
	return omissions
}

func (t *Tree) joinRoot(name string) string { return filepath.Join(t.root, filepath.FromSlash(name)) }

// findHome returns the outermost home that is the directory name or one of its ancestors.
func (t *Tree) findHome(name string) (string, bool) {
	home := ""
	for ; name != "." && t.checker.isDirectoryInHome(t.joinRoot(name)); name = path.Dir(name) {
		home = name
	}
	return home, home != ""
}

// findPrivateAncestor returns the shortest prefix of name, or name itself, where a tool keeps credentials or state.
// The root is never one, because the user named it explicitly.
func (t *Tree) findPrivateAncestor(name string) (Omission, bool) {
	var ancestor Omission
	for ; name != "."; name = path.Dir(name) {
		foldedPath := foldPath(t.joinRoot(name))
		if hasPathSuffix(foldedPath, credentialPaths) {
			ancestor = Omission{Path: name, Reason: ReasonCredential}
		} else if t.checker.isToolState(foldedPath) {
			ancestor = Omission{Path: name, Reason: ReasonState}
		}
	}
	return ancestor, ancestor.Path != ""
}

// CheckLocation returns a *HomeError if the file name, which need not exist any more, is located in a home.
func (t *Tree) CheckLocation(name string) error {
	if _, isFound := t.findHome(path.Dir(name)); isFound {
		return &HomeError{Path: name}
	}
	return nil
}

// CheckFile returns a *HomeError if the file name is part of a home or a copy of a key. It accepts credentials.
func (t *Tree) CheckFile(name string) error {
	_, err := t.searchFile(name, false)
	return err
}

// AdmitDirectory reports whether files in the directory name may be sent. If not, it records the omission.
func (t *Tree) AdmitDirectory(name string) bool {
	if home, isFound := t.findHome(name); isFound {
		t.Omit(home, ReasonHome)
		return false
	}
	ancestor, isFound := t.findPrivateAncestor(name)
	if !isFound {
		return true
	}
	for includedName := range t.included {
		if strings.HasPrefix(includedName, ancestor.Path+"/") {
			return true // AdmitFile records each of the other files
		}
	}
	t.Omit(ancestor.Path, ancestor.Reason)
	return false
}

// AdmitFile reports whether the file name may be sent. If not, it records the omission. It follows no symbolic link.
func (t *Tree) AdmitFile(name string) (bool, error) {
	if !t.AdmitDirectory(path.Dir(name)) {
		return false, nil
	}
	isCredential, err := t.IsCredential(name)
	if _, isHome := errors.AsType[*HomeError](err); isHome {
		t.Omit(name, ReasonHome)
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if isCredential && !t.included[name] {
		ancestor, isFound := t.findPrivateAncestor(name)
		reason := ancestor.Reason
		if !isFound || isCredentialName(name) {
			reason = ReasonCredential
		}
		t.Omit(name, reason)
		return false, nil
	}
	return true, nil
}

// IsCredential reports whether the file name contains or is named like a credential, or is a tool's own state.
// It fails as CheckFile does.
func (t *Tree) IsCredential(name string) (bool, error) {
	_, isPrivatePath := t.findPrivateAncestor(name)
	hasCredentialName := isPrivatePath || isCredentialName(name)
	hasCredentialContent, err := t.searchFile(name, !hasCredentialName)
	if hasCredentialName && errors.Is(err, fs.ErrPermission) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return hasCredentialName || hasCredentialContent, nil
}

// searchFile is searchContent on the file name, and also fails if that is part of a home. It finds nothing in a file
// that is missing or not regular.
func (t *Tree) searchFile(name string, isWhole bool) (bool, error) {
	if err := t.CheckLocation(name); err != nil {
		return false, err
	}
	info, err := os.Lstat(t.joinRoot(name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return false, err
	}
	if t.checker.isHomeFile(info) {
		return false, &HomeError{Path: name}
	}
	file, err := os.Open(t.joinRoot(name))
	if err != nil {
		return false, err
	}
	defer file.Close()
	return t.checker.searchContent(name, file, isWhole)
}
