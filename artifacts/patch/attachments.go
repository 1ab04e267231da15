package patch

import (
	"context"
	"fmt"
	"strings"
)

// The attachments of a bundle are a second commit, whose tree holds what the snapshot's tree cannot.
const (
	// privateListName is the blob that lists the private files, each followed by a NUL.
	privateListName = "private"
	// lfsNamePrefix and an LFS object id name the blob with that object's content.
	lfsNamePrefix = "lfs-"
)

type attachments struct {
	isPrivate map[string]bool
	// lfsObjects maps blobs to LFS object ids.
	lfsObjects map[string]string
}

// writeAttachments returns their commit, or an empty string if there is nothing to attach.
func (r *repository) writeAttachments(ctx context.Context, privatePaths []string, lfsFiles []lfsFile) (string, error) {
	var listing strings.Builder
	if len(privatePaths) > 0 {
		blob, err := r.scratch.runWithInput(ctx, joinNUL(privatePaths), "hash-object", "-w", "--stdin")
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&listing, "100644 blob %s\t%s\n", blob, privateListName)
	}
	if len(lfsFiles) > 0 {
		var paths strings.Builder
		for _, file := range lfsFiles {
			paths.WriteString(file.path + "\n")
		}
		blobs, err := r.scratch.runWithInput(ctx, paths.String(), "hash-object", "-w", "--no-filters", "--stdin-paths")
		if err != nil {
			return "", err
		}
		for index, blob := range strings.Fields(blobs) {
			fmt.Fprintf(&listing, "100644 blob %s\t%s%s\n", blob, lfsNamePrefix, lfsFiles[index].object)
		}
	}
	if listing.Len() == 0 {
		return "", nil
	}
	tree, err := r.scratch.runWithInput(ctx, listing.String(), "mktree")
	if err != nil {
		return "", err
	}
	return r.commitTree(ctx, tree, "", "Attachments")
}

// readAttachments ignores entries that it does not know. commit may be empty.
func (r *repository) readAttachments(ctx context.Context, commit string) (attachments, error) {
	attached := attachments{lfsObjects: map[string]string{}}
	if commit == "" {
		return attached, nil
	}
	entries, err := r.scratch.diffTrees(ctx, r.emptyTree, commit)
	if err != nil {
		return attached, err
	}
	for _, change := range entries {
		if object, isLFS := strings.CutPrefix(change.path, lfsNamePrefix); isLFS && isLFSObjectID(object) {
			attached.lfsObjects[change.after.object] = object
		}
		if change.path == privateListName {
			list, err := r.scratch.run(ctx, "cat-file", "blob", change.after.object)
			if err != nil {
				return attached, err
			}
			attached.isPrivate = newSet(splitNUL(list))
		}
	}
	return attached, nil
}
