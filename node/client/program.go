package client

import (
	"os"
	"sync/atomic"

	"creatura/node/api"
)

// Program is a creatura binary from which a client may start a node.
type Program struct {
	Path  string
	Build api.Build

	// isReplaced is set once the file at Path has started a node that is older than Build.
	isReplaced atomic.Bool
}

// FindCurrentProgram describes the running binary, which has the given version. It returns nil if the file cannot be
// found.
func FindCurrentProgram(version string) *Program {
	path, err := os.Executable()
	if err != nil {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return &Program{Path: path, Build: api.Build{Version: version, ModifiedAt: info.ModTime()}}
}

// canUpgrade reports whether starting p would give a newer node than nodeBuild. That requires the file at Path to be
// unchanged: if an older binary has replaced it, each restart would be followed by another. p may be nil.
func (p *Program) canUpgrade(nodeBuild api.Build) bool {
	if p == nil || !p.Build.IsNewerThan(nodeBuild) || p.isReplaced.Load() {
		return false
	}
	info, err := os.Stat(p.Path)
	return err == nil && info.ModTime().Equal(p.Build.ModifiedAt)
}
