package repos

import (
	"os"
	"path/filepath"
	"slices"

	"creatura/ledger/work"
	"creatura/node/checkout"
)

// maxSymlinkCount bounds a chain, or a cycle, of dangling symbolic links.
const maxSymlinkCount = 8

// ResolvePaths returns the aliases of each of paths, relative to its repository. The first alias is the file that an
// edit modifies. If the path leads there through a symbolic link, the second is the path as given. A path that already
// has a repository is returned unchanged.
//
// With waitForRootCommits, the repository names can be compared with those of other clones as soon as it returns.
func (r *Resolver) ResolvePaths(paths []work.Path, waitForRootCommits bool) [][]work.Path {
	namesByGitDirectory := map[string]string{}
	relativizePath := func(file string) work.Path {
		worktree, found := checkout.FindWorktree(file)
		if !found {
			return checkout.NewAbsolutePath("", file)
		}
		relativePath, err := filepath.Rel(worktree.Directory, file)
		if err != nil {
			return checkout.NewAbsolutePath("", file)
		}
		if namesByGitDirectory[worktree.GitDirectory] == "" {
			namesByGitDirectory[worktree.GitDirectory] = r.Locate(worktree.Directory).Repo
			if waitForRootCommits {
				r.WaitForRootCommit(worktree.Directory)
			}
		}
		return work.Path{Repo: namesByGitDirectory[worktree.GitDirectory], Path: filepath.ToSlash(relativePath)}
	}

	resolved := make([][]work.Path, len(paths))
	for index, path := range paths {
		if path.Repo != "" {
			resolved[index] = []work.Path{path}
			continue
		}
		file := checkout.ToAbsolute(path)
		aliases := []work.Path{relativizePath(file)}
		if target := resolveSymlinks(file, maxSymlinkCount); target != file {
			aliases = slices.Compact([]work.Path{relativizePath(target), aliases[0]})
		}
		// If the target is outside every repository, only the link's own path is meaningful on other computers.
		if aliases[0].Repo == "" && aliases[len(aliases)-1].Repo != "" {
			slices.Reverse(aliases)
		}
		resolved[index] = aliases
	}
	return resolved
}

// resolveSymlinks is filepath.EvalSymlinks for a path whose last elements, or whose link's target, may not exist yet.
func resolveSymlinks(path string, remainingLinkCount int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if path == filepath.Dir(path) {
		return path
	}
	directory := resolveSymlinks(filepath.Dir(path), remainingLinkCount)
	path = filepath.Join(directory, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil || remainingLinkCount == 0 {
		return path
	}
	return resolveSymlinks(checkout.JoinAbsolute(directory, target), remainingLinkCount-1)
}
