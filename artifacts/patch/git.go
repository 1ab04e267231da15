package patch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// pipeCloseTimeout bounds the wait for a child of git, such as a filter, that keeps git's output open after git exits.
const pipeCloseTimeout = time.Second

// A gitRunner runs git in one directory with fixed settings. Its with methods return a modified copy.
type gitRunner struct {
	directory string
	options   []string
	env       []string
}

func newGitRunner(directory string) gitRunner {
	git := gitRunner{directory: directory}
	git = git.withEnv(
		"GIT_OPTIONAL_LOCKS=0",
		"GIT_NO_REPLACE_OBJECTS=1", // what is inspected must be what pack-objects sends
	)
	return git.withConfig(
		"core.hooksPath="+os.DevNull, // a hook may be in the worktree, and so come with a patch
		"core.fsmonitor=false",
		"core.ignoreStat=false",
		"core.safecrlf=false",
		"core.splitIndex=false", // a private index must not write a shared one into the repository
		"index.sparse=false",
		"status.showUntrackedFiles=normal", // git runs `git status` to check whether a submodule is dirty
	)
}

func (r gitRunner) withConfig(settings ...string) gitRunner {
	r.options = slices.Clone(r.options)
	for _, setting := range settings {
		r.options = append(r.options, "-c", setting)
	}
	return r
}

func (r gitRunner) withEnv(variables ...string) gitRunner {
	r.env = slices.Concat(r.env, variables)
	return r
}

func (r gitRunner) withIndex(path string) gitRunner { return r.withEnv("GIT_INDEX_FILE=" + path) }

// isLocationVariable reports whether assignment names a part of a repository. git exports such variables to its hooks
// and aliases, and they take precedence over -C. Those for configuration, transports and LFS still apply.
func isLocationVariable(assignment string) bool {
	name, _, _ := strings.Cut(assignment, "=")
	return slices.Contains([]string{
		"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE",
		"GIT_GRAFT_FILE",
	}, name)
}

// runWithStreams runs git with stdin, which may be nil, and copies its output to stdout.
func (r gitRunner) runWithStreams(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"-C", r.directory}, r.options, args)...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isLocationVariable), r.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	cmd.WaitDelay = pipeCloseTimeout
	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) && stdout == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
}

// consumeOutput runs git and passes its output to read, which must read all of it unless it fails.
func (r gitRunner) consumeOutput(ctx context.Context, input string, read func(io.Reader) error, args ...string) error {
	reader, writer := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		writer.CloseWithError(r.runWithStreams(ctx, strings.NewReader(input), writer, args...))
	}()
	err := read(reader)
	reader.CloseWithError(err)
	<-done
	return err
}

// runWithInput returns git's output without its final newline.
func (r gitRunner) runWithInput(ctx context.Context, input string, args ...string) (string, error) {
	var stdout strings.Builder
	if err := r.runWithStreams(ctx, strings.NewReader(input), &stdout, args...); err != nil {
		return "", err
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

func (r gitRunner) run(ctx context.Context, args ...string) (string, error) {
	return r.runWithInput(ctx, "", args...)
}

// queryOptional runs a command that exits with status 1 if it has no result, and then returns an empty string.
func (r gitRunner) queryOptional(ctx context.Context, args ...string) (string, error) {
	output, err := r.run(ctx, args...)
	if exitError, ok := errors.AsType[*exec.ExitError](err); ok && exitError.ExitCode() == 1 {
		return "", nil
	}
	return output, err
}

// resolveRef returns the object that ref names, or an empty string if there is none.
func (r gitRunner) resolveRef(ctx context.Context, ref string) (string, error) {
	return r.queryOptional(ctx, "rev-parse", "--quiet", "--verify", ref)
}

// updateIndex runs `git update-index` with flags on paths, if there are any.
func (r gitRunner) updateIndex(ctx context.Context, paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	args := slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})
	_, err := r.runWithInput(ctx, joinNUL(paths), args...)
	return err
}

// setIndexEntries gives each path of changes its new entry, or removes it.
func (r gitRunner) setIndexEntries(ctx context.Context, changes []pathChange) error {
	var removals, additions []string
	for _, change := range changes {
		if change.after.exists() {
			additions = append(additions, change.after.mode+" "+change.after.object+"\t"+change.path)
		} else {
			removals = append(removals, "0 "+change.before.object+"\t"+change.path)
		}
	}
	_, err := r.runWithInput(ctx, joinNUL(append(removals, additions...)), "update-index", "-z", "--index-info")
	return err
}

// refreshIndex compares each file whose stat data changed with its entry, so that only modified ones look modified.
func (r gitRunner) refreshIndex(ctx context.Context) error {
	_, err := r.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh")
	return err
}

func joinNUL(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

func splitNUL(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// formatRevisions returns the input of `--stdin` or `--revs` that selects included and not the ancestors of excluded.
func formatRevisions(included, excluded []string) string {
	var input strings.Builder
	for _, revision := range included {
		input.WriteString(revision + "\n")
	}
	for _, revision := range excluded {
		input.WriteString("^" + revision + "\n")
	}
	return input.String()
}

// isObjectID reports whether text is a full SHA-1 or SHA-256 object name.
func isObjectID(text string) bool {
	return (len(text) == sha1HexBytes || len(text) == sha256HexBytes) && strings.Trim(text, "0123456789abcdef") == ""
}

const (
	sha1HexBytes   = 40
	sha256HexBytes = 64
)
