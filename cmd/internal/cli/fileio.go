package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"creatura/ledger/codec"
	"creatura/ledger/disk"
	"creatura/node/api"
)

// stdioPath is the path that stands for stdin or stdout.
const stdioPath = "-"

func (s *streams) openInput(path string) (io.ReadCloser, error) {
	if path == stdioPath {
		return io.NopCloser(s.stdin), nil
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, api.Errorf(api.NotFound, "%v; check the path", err)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// readText reads a small file that a person may have saved in an editor, as UTF-8 or with a byte order mark.
func (s *streams) readText(path string) (string, error) {
	input, err := s.openInput(path)
	if err != nil {
		return "", err
	}
	defer input.Close()
	text, err := codec.ReadText(input)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", path, err)
	}
	return text, nil
}

// resolveTextArg returns arg, or the content of stdin if arg is stdioPath.
func (s *streams) resolveTextArg(arg string) (string, error) {
	if arg == stdioPath {
		return s.readText(stdioPath)
	}
	return arg, nil
}

// readArmored decodes the block with the given label from a file that sourceCommand wrote.
func (s *streams) readArmored(path, label, sourceCommand string) ([]byte, error) {
	text, err := s.readText(path)
	if err != nil {
		return nil, err
	}
	data, err := codec.Dearmor(label, text)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w; pass the file that `%s` wrote", path, err, sourceCommand)
	}
	return data, nil
}

// writeOutput calls write with the file at path, and replaces a regular file atomically. If path is stdioPath, it
// redirects the command's later output to stderr.
func (s *streams) writeOutput(path string, write func(io.Writer) error) error {
	if path == stdioPath {
		output := s.stdout
		s.stdout = s.stderr
		s.out = s.errOut
		return write(output)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return writeSpecialFile(path, write)
	}
	if targetPath, err := filepath.EvalSymlinks(path); err == nil {
		path = targetPath
	}
	output, err := disk.CreateAtomic(path)
	if err != nil {
		return err
	}
	defer output.Abort()
	if err := write(output); err != nil {
		return err
	}
	return output.Commit(0o600)
}

// writeSpecialFile writes to a pipe or a device, which must not be replaced.
func writeSpecialFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	return file.Close()
}

func (s *streams) writeText(path, text string) error {
	return s.writeOutput(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
