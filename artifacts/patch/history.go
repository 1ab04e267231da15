package patch

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A remote is a configured remote, with the commits that its remote-tracking branches name.
type remote struct {
	url string
	// defaultTips are the tips of its default branch if that is known, and otherwise allTips.
	allTips, defaultTips []string
}

// A history is the part of HEAD's history that a patch carries.
//
// The receiver may have cloned any one remote, and may have only its default branch: the others may be unfetched or
// deleted. So the patch carries each commit that the default branch of some remote lacks.
type history struct {
	// commits are carried, newest first. prerequisites are their parents that are not.
	commits       []Commit
	prerequisites []string
	// remoteURL names a remote that has the prerequisites.
	remoteURL string
	// changes lists, for each carried commit, the entries that none of its parents has.
	changes []pathChange
	// isUnpushed marks the commits that no remote has, and isMissingSomewhere those that at least one remote lacks.
	isUnpushed, isMissingSomewhere map[string]bool
}

func (r *repository) readHistory(ctx context.Context) (*history, error) {
	result := &history{commits: []Commit{}, isMissingSomewhere: map[string]bool{}}
	if r.head.commit == "" {
		return result, nil
	}
	// The parents of a shallow commit are not here, so the receiver must have that commit already.
	shallowFile, err := os.ReadFile(filepath.Join(r.commonDirectory, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	shallowCommits := strings.Fields(string(shallowFile))
	remotes, err := r.listRemotes(ctx)
	if err != nil {
		return nil, err
	}
	carriedGraph := commitGraph{}
	publishedTips := slices.Clone(shallowCommits)
	for _, remote := range remotes {
		publishedTips = append(publishedTips, remote.allTips...)
		graph, err := r.walkFromHead(ctx, slices.Concat(remote.defaultTips, shallowCommits))
		if err != nil {
			return nil, err
		}
		if len(graph.findBoundary(r.head.commit)) == 0 {
			continue // the remote holds an unrelated history, and no clone of this project comes from it
		}
		maps.Copy(carriedGraph, graph)
		if result.remoteURL == "" {
			result.remoteURL = remote.url
		}
		if graph, err = r.walkFromHead(ctx, slices.Concat(remote.allTips, shallowCommits)); err != nil {
			return nil, err
		}
		for commit := range graph {
			result.isMissingSomewhere[commit] = true
		}
	}
	unpushed, err := r.walkFromHead(ctx, publishedTips)
	if err != nil {
		return nil, err
	}
	result.isUnpushed = newSet(slices.Collect(maps.Keys(unpushed)))
	maps.Copy(result.isMissingSomewhere, result.isUnpushed)
	maps.Copy(carriedGraph, unpushed)
	result.prerequisites = carriedGraph.findBoundary(r.head.commit)
	return result, r.readCarriedCommits(ctx, result)
}

// readCarriedCommits selects the commits as pack-objects will, so that exactly what is sent is inspected.
func (r *repository) readCarriedCommits(ctx context.Context, result *history) error {
	revisions := formatRevisions([]string{r.head.commit}, result.prerequisites)
	output, err := r.git.runWithInput(ctx, revisions, "rev-list", "--stdin", "--no-abbrev", "--pretty=oneline")
	if err != nil {
		return err
	}
	var commitIDs []string
	for line := range strings.Lines(output) {
		commitID, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		result.commits = append(result.commits, Commit{ID: commitID, Subject: subject})
		commitIDs = append(commitIDs, commitID)
	}
	result.changes, err = r.git.listChanges(ctx, formatRevisions(commitIDs, nil),
		"diff-tree", "--stdin", "-r", "-c", "--root")
	return err
}

// listRemotes returns the remotes that have been fetched from or pushed to, origin first.
func (r *repository) listRemotes(ctx context.Context) ([]remote, error) {
	output, err := r.git.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes")
	if err != nil {
		return nil, err
	}
	var remotes []remote
	for _, key := range slices.Sorted(maps.Keys(r.config)) {
		section, variable, _ := strings.CutLast(key, ".")
		name, isRemote := strings.CutPrefix(section, "remote.")
		if !isRemote || variable != "url" {
			continue
		}
		candidate := remote{url: r.config[key]}
		for line := range strings.Lines(output) {
			commit, branch, isOwn := strings.Cut(strings.TrimSpace(line), " refs/remotes/"+name+"/")
			if !isOwn {
				continue
			}
			candidate.allTips = append(candidate.allTips, commit)
			if branch == "HEAD" || branch == "main" || branch == "master" {
				candidate.defaultTips = append(candidate.defaultTips, commit)
			}
		}
		if len(candidate.defaultTips) == 0 {
			candidate.defaultTips = candidate.allTips
		}
		switch {
		case len(candidate.allTips) == 0:
		case name == "origin":
			remotes = slices.Insert(remotes, 0, candidate)
		default:
			remotes = append(remotes, candidate)
		}
	}
	return remotes, nil
}

// A commitGraph maps commits to their parents.
type commitGraph map[string][]string

// walkFromHead returns the commits that HEAD has and none of excluded has.
func (r *repository) walkFromHead(ctx context.Context, excluded []string) (commitGraph, error) {
	revisions := formatRevisions([]string{r.head.commit}, excluded)
	output, err := r.git.runWithInput(ctx, revisions, "rev-list", "--ignore-missing", "--parents", "--stdin")
	if err != nil {
		return nil, err
	}
	graph := commitGraph{}
	for line := range strings.Lines(output) {
		commits := strings.Fields(line)
		graph[commits[0]] = commits[1:]
	}
	return graph, nil
}

// findBoundary returns the commits outside the graph that are tip or a parent of a commit in it.
func (g commitGraph) findBoundary(tip string) []string {
	candidates := []string{tip}
	for _, parents := range g {
		candidates = append(candidates, parents...)
	}
	boundary := slices.DeleteFunc(candidates, func(commit string) bool {
		_, isInGraph := g[commit]
		return isInGraph
	})
	slices.Sort(boundary)
	return slices.Compact(boundary)
}
