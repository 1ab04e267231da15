package patch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"creatura/artifacts/outbound"
)

// inspectObjects fails with an *outbound.HomeError if a file of changes or a message of commits must not be sent. The
// bundle is compressed, so its bytes cannot be checked. It returns the LFS object id of each blob that is a pointer.
func (r *repository) inspectObjects(
	ctx context.Context, files *outbound.Tree, changes []pathChange, commits []Commit,
) (map[string]string, error) {
	var objects []string
	descriptions := map[string]string{}
	for _, change := range changes {
		if !change.after.isBlob() {
			continue
		}
		if files.CheckLocation(change.path) != nil {
			return nil, &outbound.HomeError{Path: describeChange(change)}
		}
		if descriptions[change.after.object] == "" {
			descriptions[change.after.object] = describeChange(change)
			objects = append(objects, change.after.object)
		}
	}
	for _, commit := range commits {
		descriptions[commit.ID] = fmt.Sprintf("the message of commit %.12s", commit.ID)
		objects = append(objects, commit.ID)
	}
	pointers := map[string]string{}
	err := r.scratch.readObjects(ctx, objects, func(object string, size int64, content io.Reader) error {
		content = outbound.NewReader(descriptions[object], content)
		if size >= maxLFSPointerBytes {
			_, err := io.Copy(io.Discard, content)
			return err
		}
		text, err := io.ReadAll(content)
		if lfsObject, isPointer := parseLFSPointer(string(text)); isPointer {
			pointers[object] = lfsObject
		}
		return err
	})
	return pointers, err
}

// classifyHomeError adds to an *outbound.HomeError for an untracked file why that file is in the patch. It returns
// other errors unchanged.
func classifyHomeError(err error, state *worktreeStatus, uncommitted []pathChange, files *outbound.Tree) error {
	homeError, ok := errors.AsType[*outbound.HomeError](err)
	if !ok || state.index[homeError.Path].exists() || !slices.Contains(listPaths(uncommitted), homeError.Path) {
		return err
	}
	if files.IsIncluded(homeError.Path) {
		return fmt.Errorf("%w: %w", outbound.ErrInvalidInclude, err)
	}
	return fmt.Errorf("%w: %w", ErrUntracked, err)
}

func describeChange(change pathChange) string {
	if change.commit == "" {
		return change.path
	}
	return fmt.Sprintf("%s in commit %.12s", change.path, change.commit)
}

// readObjects calls read with each of objects in turn. read must consume all of content.
func (r gitRunner) readObjects(
	ctx context.Context, objects []string, read func(object string, size int64, content io.Reader) error,
) error {
	if len(objects) == 0 {
		return nil
	}
	return r.consumeOutput(ctx, formatRevisions(objects, nil), func(output io.Reader) error {
		reader := bufio.NewReader(output)
		for {
			line, err := reader.ReadString('\n')
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			// The line is "OBJECT TYPE SIZE", or "OBJECT missing". A newline follows the content.
			columns := strings.Fields(line)
			if len(columns) != 3 {
				return fmt.Errorf("git cat-file: %s; run `git fsck`", strings.TrimSpace(line))
			}
			size, err := strconv.ParseInt(columns[2], 10, 64)
			if err != nil {
				return err
			}
			if err := read(columns[0], size, io.LimitReader(reader, size)); err != nil {
				return err
			}
			if _, err := reader.Discard(1); err != nil {
				return err
			}
		}
	}, "cat-file", "--batch", "--buffer")
}
