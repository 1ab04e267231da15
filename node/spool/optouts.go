package spool

import (
	"errors"
	"io/fs"
	"os"
)

// A running session keeps the hook commands that it started with, so a change to those alone would not take effect.
// Each opt-out therefore has a marker file, which the hooks check.
const (
	// titleBlockSuffix follows a host tool's name.
	titleBlockSuffix = ".no-titles"
	hookBlockName    = "no-hooks"
)

// SetTitlesBlocked sets whether the titles of hostTool's sessions must stay out of the spool.
func (s Spool) SetTitlesBlocked(hostTool string, isBlocked bool) error {
	return s.setOptOut(hostTool+titleBlockSuffix, isBlocked)
}

// AreTitlesBlocked reports whether the user has opted out of titles for hostTool.
func (s Spool) AreTitlesBlocked(hostTool string) bool {
	return s.hasOptOut(hostTool + titleBlockSuffix)
}

// SetHooksBlocked sets whether every hook must do nothing.
func (s Spool) SetHooksBlocked(isBlocked bool) error { return s.setOptOut(hookBlockName, isBlocked) }

// AreHooksBlocked reports whether the user has uninstalled creatura, and not set it up since.
func (s Spool) AreHooksBlocked() bool { return s.hasOptOut(hookBlockName) }

func (s Spool) setOptOut(name string, isSet bool) error {
	path := s.joinPath(name)
	if !isSet {
		err := os.Remove(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}

func (s Spool) hasOptOut(name string) bool {
	_, err := os.Stat(s.joinPath(name))
	return err == nil
}
