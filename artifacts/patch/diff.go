package patch

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A treeEntry is a path's mode and object in a tree or in the index. It is zero if the path is absent.
type treeEntry struct{ mode, object string }

func newTreeEntry(mode, object string) treeEntry {
	if mode == "000000" {
		return treeEntry{}
	}
	return treeEntry{mode, object}
}

func (e treeEntry) exists() bool    { return e.mode != "" }
func (e treeEntry) isGitlink() bool { return e.mode == "160000" }

// isBlob reports whether the entry is a regular file or a symbolic link.
func (e treeEntry) isBlob() bool { return e.exists() && !e.isGitlink() }

// A pathChange is one path that differs between two states.
type pathChange struct {
	path          string
	before, after treeEntry
	// commit made the change. It is empty for a change that is not part of the history.
	commit string
}

// listChanges runs one of git's diff-* commands, with args after its options.
func (r gitRunner) listChanges(ctx context.Context, input, command string, args ...string) ([]pathChange, error) {
	options := []string{command, "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"}
	output, err := r.runWithInput(ctx, input, slices.Concat(options, args)...)
	if err != nil {
		return nil, err
	}
	return parseRawDiff(output)
}

func (r gitRunner) diffTrees(ctx context.Context, from, to string) ([]pathChange, error) {
	return r.listChanges(ctx, "", "diff-tree", "-r", from, to)
}

// parseRawDiff parses git's raw diff format. A record has one colon, mode and object for each parent, and one more
// mode and object for the result. With --stdin, the name of a commit precedes its records.
func parseRawDiff(output string) ([]pathChange, error) {
	var changes []pathChange
	commit := ""
	fields := splitNUL(output)
	for index := 0; index < len(fields); index++ {
		record := strings.TrimLeft(fields[index], ":")
		parentCount := len(fields[index]) - len(record)
		if parentCount == 0 {
			commit = record
			continue
		}
		columns := strings.Fields(record)
		if len(columns) != 2*parentCount+3 || index+1 == len(fields) {
			return nil, fmt.Errorf("unexpected record %q in the output of git diff", fields[index])
		}
		index++
		changes = append(changes, pathChange{
			path:   fields[index],
			before: newTreeEntry(columns[0], columns[parentCount+1]),
			after:  newTreeEntry(columns[parentCount], columns[2*parentCount+1]),
			commit: commit,
		})
	}
	return changes, nil
}

func listPaths(changes []pathChange) []string {
	paths := make([]string, len(changes))
	for index, change := range changes {
		paths[index] = change.path
	}
	return paths
}

func newSet(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
