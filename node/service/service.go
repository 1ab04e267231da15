// Package service registers creatura with the operating system's service manager: systemd on Linux, launchd on macOS,
// and on Windows the Task Scheduler, which needs no administrator rights.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"creatura/ledger/disk"
)

const (
	// unloadTimeout exceeds the time that launchd gives a job to exit.
	unloadTimeout      = (exitTimeoutSeconds + 5) * time.Second
	unloadPollInterval = 50 * time.Millisecond
)

// Service is a command that the service manager starts, and restarts after a failure.
type Service struct {
	Name             string
	Command          []string
	WorkingDirectory string
	// Env has entries of the form NAME=value. The Task Scheduler does not support it.
	Env []string
}

// System is the operating system and the account for which a service is installed.
type System struct {
	// OS is a value of runtime.GOOS.
	OS       string
	UserHome string
	// User is the Windows account, as DOMAIN\name.
	User string
	// UID is the Unix user ID. For 0, the service is system-wide.
	UID int
	// IsHeadless is set on macOS if the user is not logged in at the desktop.
	IsHeadless bool
}

// FindCurrentSystem describes this process's system and account. It does not set IsHeadless.
func FindCurrentSystem() (System, error) {
	userHome, err := os.UserHomeDir()
	user := os.Getenv("USERDOMAIN") + `\` + os.Getenv("USERNAME")
	return System{OS: runtime.GOOS, UserHome: userHome, User: user, UID: os.Getuid()}, err
}

// Plan is the definition file of a service, and the commands that start and stop it.
type Plan struct {
	Path string `json:"file"`
	Text string `json:"text"`
	// StartCommands run after the file at Path is written, and StopCommands before it is removed.
	StartCommands [][]string `json:"start"`
	StopCommands  [][]string `json:"stop"`
	// RestartCommand starts the installed service, and first stops it if it runs.
	RestartCommand []string `json:"restart"`
	// PostInstallHint describes an optional manual step.
	PostInstallHint string `json:"afterwards,omitempty"`

	// isLoadedCommands are for StopCommands that are asynchronous. All of them fail once the service has stopped.
	isLoadedCommands [][]string
}

// NewPlan returns the plan for service. It changes nothing.
func (s System) NewPlan(service Service) (Plan, error) {
	if s.UID == 0 { // A system-wide service gets no HOME, under which the node keeps its copy of the trust records.
		service.Env = slices.Concat(service.Env, []string{"HOME=" + s.UserHome})
	}
	// A line break would start a new directive in a unit file.
	for _, value := range slices.Concat(service.Command, service.Env, []string{service.WorkingDirectory}) {
		if strings.ContainsAny(value, "\r\n") {
			return Plan{}, fmt.Errorf("invalid service setting %q: contains a line break", value)
		}
	}
	return s.newPlan(service), nil
}

func (s System) newPlan(service Service) Plan {
	switch s.OS {
	case "darwin":
		return s.newLaunchdPlan(service)
	case "windows":
		return s.newTaskSchedulerPlan(service)
	}
	return s.newSystemdPlan(service)
}

// Install replaces any service of the same name, and starts it. After a failure, the service is not installed.
func (p Plan) Install(ctx context.Context) error {
	err := p.replaceService(ctx)
	if err != nil {
		_, _ = p.Remove(ctx) // The first error is the informative one.
	}
	return err
}

func (p Plan) replaceService(ctx context.Context) error {
	if _, err := p.Remove(ctx); err != nil {
		return err
	}
	if err := p.writeFile(); err != nil {
		return err
	}
	for _, command := range p.StartCommands {
		if err := runCommand(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

func (p Plan) writeFile() error {
	data := []byte(p.Text)
	if filepath.Ext(p.Path) == taskFileExtension {
		var err error
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
		if err != nil {
			return fmt.Errorf("encode %s as UTF-16: %w", p.Path, err)
		}
	}
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o750); err != nil {
		return err
	}
	return disk.WriteFile(p.Path, data, 0o644)
}

// Remove stops the service and deletes its file. It reports whether the service was installed.
func (p Plan) Remove(ctx context.Context) (bool, error) {
	if _, err := os.Stat(p.Path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	for _, command := range p.StopCommands {
		_ = runCommand(ctx, command) // It fails if the service is already stopped.
	}
	p.waitUntilUnloaded(ctx)
	return true, os.Remove(p.Path)
}

// waitUntilUnloaded blocks for at most unloadTimeout. launchd rejects a new job while the old one is exiting.
func (p Plan) waitUntilUnloaded(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, unloadTimeout)
	defer cancel()
	for _, command := range p.isLoadedCommands {
		for runCommand(ctx, command) == nil {
			time.Sleep(unloadPollInterval)
		}
	}
}

func runCommand(ctx context.Context, command []string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	if command[0] == "systemctl" {
		cmd.Env = addRuntimeDirectory(os.Environ())
	}
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if message := strings.TrimSpace(string(output)); message != "" {
		err = fmt.Errorf("%w %s", err, message)
	}
	return fmt.Errorf("`%s` failed: %w", strings.Join(command, " "), err)
}
