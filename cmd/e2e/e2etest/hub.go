package e2etest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"creatura/ledger/ledgertest"
)

// Hub is a hub process on a dedicated vessel. It logs to the vessel's Output.
type Hub struct {
	*Vessel
	Addrs []string
	cmd   *exec.Cmd
	flags []string
}

// RunHub starts a hub on the multiaddrs listen that trusts the owners of members.
func (v *Vessel) RunHub(listen []string, flags []string, members ...*Vessel) *Hub {
	var ownerKeys []byte
	for _, member := range members {
		ownerKeys = append(ownerKeys, member.Run("cell", "owner-key", "--out", "-")...)
	}
	ledgertest.RequireNoError(v.T, os.WriteFile(v.Path("trust"), ownerKeys, 0o600))
	hub := &Hub{Vessel: v, Addrs: listen, flags: flags}
	hub.Start()
	v.T.Cleanup(hub.Stop)
	return hub
}

// Start runs the hub at Addrs, and replaces Addrs with the addresses that it reports.
func (h *Hub) Start() {
	h.T.Helper()
	args := []string{"hub", "run", "--json", "--trust", "trust", "--data", "data", "--key", "hub.key"}
	args = append(args, h.flags...)
	for _, addr := range h.Addrs {
		listen, _, _ := strings.Cut(addr, "/p2p/")
		args = append(args, "--listen", listen)
	}
	h.cmd = h.NewCommand(args...)
	h.cmd.Stderr = &h.Output
	stdout, err := h.cmd.StdoutPipe()
	ledgertest.RequireNoError(h.T, err)
	ledgertest.RequireNoError(h.T, h.cmd.Start())
	var ready struct{ Addrs []string }
	if err := json.NewDecoder(stdout).Decode(&ready); err != nil {
		h.Stop()
		h.T.Fatalf("the hub did not start: %s", h.Output.String())
	}
	h.Addrs = ready.Addrs
}

// PID returns the hub's process id.
func (h *Hub) PID() int { return h.cmd.Process.Pid }

// Stop kills the hub.
func (h *Hub) Stop() {
	if h.cmd != nil {
		KillProcess(h.cmd)
		h.cmd = nil
	}
}

// NewLoopbackAddress returns a random loopback multiaddr on Linux, and 127.0.0.1 elsewhere. A dedicated address keeps
// other tests from taking the port of a stopped hub.
func NewLoopbackAddress() string {
	if runtime.GOOS != "linux" {
		return "/ip4/127.0.0.1"
	}
	return fmt.Sprintf("/ip4/127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250))
}
