package workflow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"creatura/node/api"
)

// ShareFromProject shares one regular file on behalf of an agent, which may be sandboxed. path must be within
// projectDirectory. Unlike Share, it has no way to send a file that looks like a credential.
func (r *Runner) ShareFromProject(
	ctx context.Context, projectDirectory, path string, request api.ShareRequest,
) (api.Shared, error) {
	root, name, err := r.openProject(projectDirectory, path)
	if err != nil {
		return api.Shared{}, err
	}
	defer root.Close()
	// Check the type first, because opening a named pipe blocks.
	info, err := root.Stat(name)
	if err != nil {
		return api.Shared{}, describeOpenError(root, path, err)
	}
	if !info.Mode().IsRegular() {
		return api.Shared{}, fmt.Errorf("%.200q is not a regular file; to share a directory, archive it first", path)
	}
	file, err := root.Open(name)
	if err != nil {
		return api.Shared{}, describeOpenError(root, path, err)
	}
	defer file.Close()
	content, err := r.newOutboundChecker().NewCheckedReader(filepath.Join(root.Name(), name), file)
	if err != nil {
		return api.Shared{}, err
	}
	if err := r.rejectCredential(root, name); err != nil {
		return api.Shared{}, err
	}
	request.Name = filepath.Base(name)
	request.IsExecutable = isExecutable(info)
	return r.upload(ctx, request, content, uint64(info.Size()))
}

// FetchIntoProject saves file on behalf of an agent, and returns its path relative to projectDirectory. path must be a
// new file within projectDirectory, and defaults to the file's own name. A directory is saved as a tar archive.
func (r *Runner) FetchIntoProject(ctx context.Context, file api.File, projectDirectory, path string) (string, error) {
	defaultName := file.Name
	if file.IsDirectory {
		defaultName += ".tar"
	}
	root, name, err := r.openProject(projectDirectory, cmp.Or(path, filepath.Base(defaultName)))
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := checkDestination(root, name); err != nil {
		return "", err
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return "", err
	}
	temporaryName := name + "." + rand.Text()[:8] + ".unfinished"
	output, err := root.OpenFile(temporaryName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, getFileMode(file))
	if err != nil {
		return "", err
	}
	defer root.Remove(temporaryName)
	if err := r.downloadAndClose(ctx, file, output); err != nil {
		return "", err
	}
	// The destination may have changed during the download.
	if err := checkDestination(root, name); err != nil {
		return "", err
	}
	return name, root.Rename(temporaryName, name)
}

func (r *Runner) downloadAndClose(ctx context.Context, file api.File, output *os.File) error {
	defer output.Close()
	if err := r.Download(ctx, file, output); err != nil {
		return err
	}
	if err := output.Sync(); err != nil {
		return err
	}
	return output.Close()
}

// openProject returns projectDirectory as an os.Root, which neither ".." nor a symbolic link can escape, and the name
// of path within it.
func (r *Runner) openProject(projectDirectory, path string) (*os.Root, string, error) {
	resolvedDirectory, err := filepath.EvalSymlinks(projectDirectory)
	if err != nil {
		return nil, "", err
	}
	if err := r.checkIsProject(resolvedDirectory); err != nil {
		return nil, "", err
	}
	name := filepath.Clean(path)
	isLocal := filepath.IsLocal(name)
	if filepath.IsAbs(path) {
		name, isLocal = getLocalName(projectDirectory, path)
		if !isLocal {
			name, isLocal = getLocalName(resolvedDirectory, path)
		}
	}
	if !isLocal {
		const format = "%.200q is outside this session's project, %s; give a path within it"
		return nil, "", fmt.Errorf(format, path, projectDirectory)
	}
	root, err := os.OpenRoot(resolvedDirectory)
	return root, name, err
}

// checkIsProject fails if directory, which has no symbolic links, contains the user's or the cell's home.
func (r *Runner) checkIsProject(directory string) error {
	userHome, _ := os.UserHomeDir()
	for _, privateDirectory := range []string{userHome, string(r.Home)} {
		privateDirectory, _ = filepath.EvalSymlinks(privateDirectory)
		if _, isInside := getLocalName(directory, privateDirectory); isInside {
			return fmt.Errorf("this session runs in %s, which contains the user's private keys and is "+
				"no project; start it in a project directory", directory)
		}
	}
	return nil
}

// checkPatchedPath keeps a patch that an agent applies from changing what is executed outside any sandbox: the
// settings of host tools, and hidden files other than a few inert ones.
func checkPatchedPath(name string) error {
	inertNames := []string{".gitignore", ".gitkeep", ".dockerignore", ".editorconfig", ".env.example"}
	for component := range strings.SplitSeq(strings.ToLower(name), "/") {
		isHidden := strings.HasPrefix(component, ".") && !slices.Contains(inertNames, component)
		if isHidden || strings.HasPrefix(component, "opencode.json") {
			return fmt.Errorf("the patch changes %.200q, a setting that an agent cannot apply; "+
				"ask the user to run `creatura resume`", name)
		}
	}
	return nil
}

// getLocalName returns path relative to directory, and whether it is lexically within directory.
func getLocalName(directory, path string) (string, bool) {
	name, err := filepath.Rel(directory, path)
	return name, err == nil && filepath.IsLocal(name)
}

// describeOpenError rewrites the *fs.PathError of an operation on path within root.
func describeOpenError(root *os.Root, path string, err error) error {
	_, escapeErr := root.Stat("..") // Package os does not export this error.
	cause := errors.Unwrap(err)
	switch {
	case errors.Is(cause, errors.Unwrap(escapeErr)):
		return fmt.Errorf("%.200q has a link that is absolute or leads outside this session's project, %s; "+
			"give the file's own path within the project, or ask the user to share it", path, root.Name())
	case errors.Is(cause, fs.ErrNotExist):
		return fmt.Errorf("%.200q does not exist in this session's project, %s; check the path", path, root.Name())
	case cause != nil:
		return fmt.Errorf("%.200q cannot be read: %w; give another path", path, cause)
	}
	return err
}

// rejectCredential fails if name, or the target of a symbolic link with that name, is a credential.
func (r *Runner) rejectCredential(root *os.Root, name string) error {
	tree, err := r.newOutboundChecker().NewTree(root.Name(), nil)
	if err != nil {
		return err
	}
	targetPath, err := filepath.EvalSymlinks(filepath.Join(root.Name(), name))
	if err != nil {
		return err
	}
	targetName, err := filepath.Rel(root.Name(), targetPath)
	if err != nil {
		return err
	}
	for _, candidate := range slices.Compact([]string{name, targetName}) {
		isCredential, err := tree.IsCredential(filepath.ToSlash(candidate))
		if err != nil {
			return err
		}
		if isCredential {
			return fmt.Errorf("%.200q holds or looks like a credential or a tool's own state, which an agent "+
				"cannot share; share a copy without it, or ask the user to share the file", name)
		}
	}
	return nil
}

// checkDestination rejects an existing file, and any path with a hidden component: files in directories such as .git
// and .claude are executed or interpreted outside any sandbox. It rejects links, which could lead into one.
func checkDestination(root *os.Root, name string) error {
	for prefix := name; prefix != "."; prefix = filepath.Dir(prefix) {
		info, err := root.Lstat(prefix)
		exists := err == nil
		isHidden := strings.HasPrefix(filepath.Base(prefix), ".")
		isLink := exists && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0
		if isHidden || isLink {
			return fmt.Errorf("%.200q is hidden or a link, and fetch writes through neither; give another path", prefix)
		}
		if exists && prefix == name {
			return fmt.Errorf("%.200q exists and was left as it is; give another path", name)
		}
	}
	return nil
}
