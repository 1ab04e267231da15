package service

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"creatura/ledger/disk"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NamePrefix starts the name of each of creatura's services.
const NamePrefix = "creatura"

// NewNodeCommand returns the command of the service that runs the node of homeDirectory.
func NewNodeCommand(programPath, homeDirectory string) []string {
	return []string{programPath, "--home", homeDirectory, "node", "run", "--background"}
}

// Installed is a service whose definition file exists.
type Installed struct{ restartCommand []string }

// Restart starts the service, and first stops it if it runs. It does not wait for the node.
func (i Installed) Restart(ctx context.Context) error { return runCommand(ctx, i.restartCommand) }

// FindNodeService returns the service that runs the node of homeDirectory with programPath. It reads the definition
// files, which every version has written, and compares paths by the files that they name.
func (s System) FindNodeService(programPath, homeDirectory string) (installed Installed, found bool) {
	templatePath := s.newPlan(Service{Name: NamePrefix}).Path
	directory := filepath.Dir(templatePath)
	files, _ := os.ReadDir(directory) // Without the directory there is no service.
	for _, file := range files {
		name, isDefinition := strings.CutSuffix(file.Name(), filepath.Ext(templatePath))
		if !isDefinition || !strings.HasPrefix(name, NamePrefix) {
			continue
		}
		text := readDefinition(filepath.Join(directory, file.Name()))
		if isNodeCommand(s.parseCommand(text), programPath, homeDirectory) {
			s.IsHeadless = strings.Contains(text, backgroundSessionSetting)
			return Installed{restartCommand: s.newPlan(Service{Name: name}).RestartCommand}, true
		}
	}
	return Installed{}, false
}

// readDefinition returns an empty string if the file cannot be read.
func readDefinition(path string) string {
	data, _ := os.ReadFile(path)
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(decoded)
}

func (s System) parseCommand(definition string) []string {
	switch s.OS {
	case "darwin":
		return parsePropertyListCommand(definition)
	case "windows":
		return parseTaskCommand(definition)
	}
	return parseUnitCommand(definition)
}

func isNodeCommand(command []string, programPath, homeDirectory string) bool {
	const programIndex, homeIndex = 0, 2
	return len(command) > homeIndex &&
		slices.Equal(command, NewNodeCommand(command[programIndex], command[homeIndex])) &&
		disk.IsSameFile(command[programIndex], programPath) && disk.IsSameFile(command[homeIndex], homeDirectory)
}
