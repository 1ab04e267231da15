package hosts

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

const (
	backupSuffix = ".before-creatura"
	// serverName is the key of creatura's MCP server in every tool's settings.
	serverName = "creatura"
	// maxWriteAttempts bounds the retries of an edit whose file another program changes concurrently.
	maxWriteAttempts = 10
)

// settingsFile describes one of a tool's settings files and the edits of its text.
type settingsFile struct {
	path string
	// locks are those that the tool holds while it rewrites the file, outermost first.
	locks []directoryLock
	// install adds or updates creatura's settings. It is idempotent.
	install func(text string, plan Plan) (string, error)
	// remove deletes them, and the containers that install added. originalText precedes the first install.
	remove func(text, originalText string) (string, error)
	// listInvocations returns the creatura hooks in text. It is nil unless the file contains the hooks.
	listInvocations func(text string) []invocation
	// listProcesses returns how the tool starts each hook in text that setup manages and that is up to date with plan.
	// It is set with listInvocations.
	listProcesses func(text string, plan Plan) []hookProcess
}

// Change is a pending edit of a settings file.
type Change struct {
	Tool      string `json:"tool"`
	Path      string `json:"file"`
	IsChanged bool   `json:"changed"`
	// BackupPath is the path of a copy of the file from before the first install, if this change writes one.
	BackupPath string `json:"backup,omitempty"`

	file     settingsFile
	planEdit editPlanner
}

// fileEdit is the result of planning against one version of a file.
type fileEdit struct {
	isChanged  bool
	backupPath string
	write      func() error
}

type editPlanner func(file settingsFile, current *fileSnapshot) (fileEdit, error)

// replan reads the file, plans the edit for that content, and updates c to describe it.
func (c *Change) replan() (fileEdit, error) {
	current, err := loadSnapshot(c.Path)
	if err != nil {
		return fileEdit{}, err
	}
	edit, err := c.planEdit(c.file, current)
	if err != nil {
		return fileEdit{}, err
	}
	c.IsChanged = edit.isChanged
	c.BackupPath = edit.backupPath
	return edit, nil
}

// Apply takes the tool's locks, plans the edit again from the file's current content, and writes it.
func (c *Change) Apply(ctx context.Context) error {
	if !c.IsChanged {
		return nil
	}
	if err := c.applyLocked(ctx); err != nil {
		return fmt.Errorf("write %s: %w; correct that and run this again", c.Path, err)
	}
	return nil
}

func (c *Change) applyLocked(ctx context.Context) error {
	if err := createParentDirectory(c.Path); err != nil {
		return err
	}
	release, err := c.file.acquireLocks(ctx)
	if err != nil {
		return err
	}
	defer release()
	for range maxWriteAttempts {
		edit, err := c.replan()
		if err != nil || !edit.isChanged {
			return err
		}
		err = edit.write()
		if !errors.Is(err, errConcurrentWrite) {
			return err
		}
	}
	return errConcurrentWrite
}

// planChanges returns one Change for each of the tool's files. It writes nothing.
func (h Host) planChanges(planEdit editPlanner) ([]*Change, error) {
	var changes []*Change
	for _, file := range h.listFiles() {
		change := &Change{Tool: h.Name, Path: file.path, file: file, planEdit: planEdit}
		if _, err := change.replan(); err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w; correct that and run this again", file.path, err)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// PlanInstall returns the changes that add creatura to the tool's settings, or update it there.
func (h Host) PlanInstall(plan Plan) ([]*Change, error) {
	return h.planChanges(func(file settingsFile, current *fileSnapshot) (fileEdit, error) {
		return planInstall(file, current, plan)
	})
}

func planInstall(file settingsFile, current *fileSnapshot, plan Plan) (fileEdit, error) {
	text, err := file.install(current.text, plan)
	if err != nil || text == current.text {
		return fileEdit{}, err
	}
	textWithoutCreatura, err := file.remove(current.text, current.text)
	if err != nil {
		return fileEdit{}, err
	}
	edit := fileEdit{isChanged: true}
	if current.raw != nil && textWithoutCreatura == current.text {
		edit.backupPath = file.path + backupSuffix
	}
	edit.write = func() error {
		if edit.backupPath != "" {
			if err := writeBackup(edit.backupPath, current); err != nil {
				return err
			}
		}
		return current.write([]byte(text))
	}
	return edit, nil
}

func writeBackup(path string, original *fileSnapshot) error {
	backup, err := loadSnapshot(path)
	if err != nil {
		return err
	}
	backup.mode = original.mode
	return backup.write(original.raw)
}

// PlanRemoval returns the changes that undo PlanInstall. A file that has no other edit since then is restored byte for
// byte, or deleted if setup created it.
func (h Host) PlanRemoval() ([]*Change, error) { return h.planChanges(planRemoval) }

func planRemoval(file settingsFile, current *fileSnapshot) (fileEdit, error) {
	backup, err := loadSnapshot(file.path + backupSuffix)
	if err != nil {
		return fileEdit{}, err
	}
	text, err := file.remove(current.text, backup.text)
	if err != nil || text == current.text {
		return fileEdit{}, err
	}
	if backup.raw == nil && isBlankSettings(text) && !current.isLinked() {
		return fileEdit{isChanged: true, write: current.remove}, nil
	}
	data := []byte(text)
	if backup.raw != nil && file.isEqualAfterInstall(backup.text, current.text) {
		data = backup.raw
	}
	write := func() error {
		if err := current.write(data); err != nil {
			return err
		}
		if backup.raw == nil || backup.isSymlink {
			return nil
		}
		return backup.remove()
	}
	return fileEdit{isChanged: true, write: write}, nil
}

// isBlankSettings reports whether text has no setting and no comment.
func isBlankSettings(text string) bool {
	compact := strings.Join(strings.Fields(text), "")
	return compact == "" || compact == "{}"
}

// isEqualAfterInstall reports whether installing one plan makes the two texts equal.
func (f settingsFile) isEqualAfterInstall(originalText, currentText string) bool {
	probe := Plan{Program: "creatura", IsWakeEnabled: true, AllowsTools: new(true)}
	original, err := f.install(originalText, probe)
	if err != nil {
		return false
	}
	current, err := f.install(currentText, probe)
	return err == nil && original == current
}
