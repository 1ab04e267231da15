package client

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"creatura/node/home"
	"creatura/node/process"
)

// pidRecord is the content of a home's pid file.
type pidRecord struct {
	// Process includes the start time, so a reused pid does not match.
	Process process.ID `json:"process"`
	// Home is the resolved path, so the record does not match in a copy of the home.
	Home string `json:"home"`
}

// WritePIDFile records this process as the node of h. The caller holds the home's lock, and calls RemovePIDFile
// before it releases the lock.
func WritePIDFile(h home.Home) error {
	resolvedHome, err := filepath.EvalSymlinks(string(h))
	if err != nil {
		return err
	}
	data, err := json.Marshal(pidRecord{Process: process.Identify(os.Getpid()), Home: resolvedHome})
	if err != nil {
		return err
	}
	return os.WriteFile(h.PIDPath(), data, 0o600)
}

// RemovePIDFile deletes the pid file if it names this process. In a home that was recreated it names another node.
func RemovePIDFile(h home.Home) {
	if readPIDFile(h).PID == os.Getpid() {
		_ = os.Remove(h.PIDPath()) // A leftover record is harmless once this process exits.
	}
}

// FindNodeProcess returns the live node of h, or the zero ID if no process is certain to be it.
func FindNodeProcess(h home.Home) process.ID {
	recorded := readPIDFile(h)
	if recorded.CheckLiveness(time.Now()) == process.Alive {
		return recorded
	}
	// A 0.1.0 node writes no pid file. Commands such as `cell join` hold the lock too, and must not match.
	return process.FindLockHolder(h.LockPath(), "node", "run")
}

// readPIDFile returns the zero ID unless the pid file is valid and was written for h.
func readPIDFile(h home.Home) process.ID {
	data, err := os.ReadFile(h.PIDPath())
	if err != nil {
		return process.ID{}
	}
	var record pidRecord
	if err := json.Unmarshal(data, &record); err != nil {
		return process.ID{}
	}
	resolvedHome, err := filepath.EvalSymlinks(string(h))
	if err != nil || resolvedHome != record.Home {
		return process.ID{}
	}
	return record.Process
}
