package e2etest

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Build compiles creatura into directory with the given `go build` flags, and returns the binary's path.
func Build(directory string, flags ...string) (string, error) {
	// Building in the product's module uses the dependency versions that a release does.
	output, err := exec.CommandContext(context.Background(), "go", "list", "-m", "-f", "{{.Dir}}", "creatura").Output()
	if err != nil {
		return "", fmt.Errorf("locating the module creatura: %w", err)
	}
	moduleDirectory := strings.TrimSpace(string(output))
	return BuildPackage(directory, "creatura/cmd/creatura", append([]string{"-C", moduleDirectory}, flags...)...)
}

// BuildPackage compiles the main package importPath into directory, and returns the binary's path.
func BuildPackage(directory, importPath string, flags ...string) (string, error) {
	path := filepath.Join(directory, filepath.Base(importPath))
	args := slices.Concat([]string{"build"}, flags, []string{"-o", path, importPath})
	output, err := exec.CommandContext(context.Background(), "go", args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", importPath, err, output)
	}
	return path, nil
}
