//go:build netns && linux

package e2e

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestNetFullDiskFailsWritesUntilSpaceIsFreed(t *testing.T) {
	newNetworkLab(t)
	desk := newVessel(t, "desk")
	laptop := newVessel(t, "laptop").Init()
	home := string(desk.Home())
	requireNoError(t, os.Mkdir(home, 0o700))
	requireNoError(t, syscall.Mount("tmpfs", home, "tmpfs", 0, "size=200m,mode=700"))
	defer func() { requireNoError(t, syscall.Unmount(home, syscall.MNT_DETACH)) }()
	laptop.Endorse(desk).Claim("before")
	pid := desk.GetStatus().PID
	load := newLoadGenerator(t)
	load.startWriter(laptop, "all along", 5*time.Millisecond)
	load.startWriter(desk, "all along", 5*time.Millisecond)
	for range 3 {
		time.Sleep(300 * time.Millisecond)
		// dd exits with an error once the file system is full.
		desk.RunCommand(desk.NewProgramCommand("dd", "if=/dev/zero", "of="+home+"/filler", "bs=1M"))
		desk.AssertFails(1, "free some space", "cell", "claim", "--goal", "refused")
		desk.WaitForState("before", api.StateWorking)
		waitForFinding(desk, "disk", api.SeverityError, "0 B")
		time.Sleep(2500 * time.Millisecond) // for the node's maintenance loop to run on the full disk
		requireNoError(t, os.Remove(home+"/filler"))
		desk.Claim("after")
	}
	load.stop()
	assertEqual(t, "the node's pid", desk.GetStatus().PID, pid)
	e2etest.WaitForConvergence(desk, laptop)
	load.assertNoEntryLost(t, desk)
}

// The home is on a separate file system, which is shut down without flushing, as in a power failure.
func TestNetPowerCutLosesNoAcknowledgedEntry(t *testing.T) {
	_, err := os.Stat("/dev/loop-control")
	if err != nil || os.Getuid() != 0 {
		t.Skip("the test requires root and a loop device")
	}
	requireIsolation(t) // not parallel, because `ip netns exec` would keep a copy of the mount
	desk := newVessel(t, "desk")
	home := string(desk.Home())
	imagePath := desk.Path("disk")
	runProgram := func(command ...string) {
		if output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command[0], err, output)
		}
	}
	requireNoError(t, os.Mkdir(home, 0o700))
	runProgram("mkfs.ext4", "-q", imagePath, "1G")
	runProgram("mount", "-o", "loop", imagePath, home)
	defer func() { requireNoError(t, syscall.Unmount(home, syscall.MNT_DETACH)) }()
	desk.Init()
	load := newLoadGenerator(t)
	load.startWriter(desk, "one", 2*time.Millisecond)
	load.startWriter(desk, "two", 3*time.Millisecond)
	cutCount := max(10, *killCount/10)
	for cut := range cutCount {
		node, err := os.FindProcess(desk.StartNode().PID)
		requireNoError(t, err)
		time.Sleep(time.Duration(20+cut*37%200) * time.Millisecond)
		const (
			ext4IOCShutdown = 0x8004587d
			ext4NoLogFlush  = 2
		)
		root, err := os.Open(home)
		requireNoError(t, err)
		requireNoError(t, unix.IoctlSetPointerInt(int(root.Fd()), ext4IOCShutdown, ext4NoLogFlush))
		_ = node.Kill()
		_ = root.Close()
		waitUntil(t, "the file system is unmounted", func() bool { return syscall.Unmount(home, 0) == nil })
		runProgram("mount", "-o", "loop", imagePath, home)
	}
	load.stop()
	desk.Run("node", "start")
	load.assertNoEntryLost(t, desk)
	t.Logf("%d cuts; %d entries acknowledged", cutCount, len(load.acknowledged))
}

// This is a netns test because mounting a file system requires the same privilege.
func TestNetFullDiskLeavesNoPartialOutput(t *testing.T) {
	newNetworkLab(t)
	desk := newVessel(t, "desk").Init()
	writeFile(desk, "directory/file", generateContent(700_000))
	fileID := shareFile(desk, "file", generateContent(2<<20)).ID.String()
	directoryID := e2etest.RunJSON[api.Shared](desk, "cell", "share", "directory").ID.String()
	mountPoint := desk.Path("small")
	requireNoError(t, os.Mkdir(mountPoint, 0o700))
	requireNoError(t, syscall.Mount("tmpfs", mountPoint, "tmpfs", 0, "size=1m"))
	defer func() { requireNoError(t, syscall.Unmount(mountPoint, 0)) }()
	for _, id := range []string{fileID, directoryID} {
		desk.AssertFails(1, "the disk is full", "cell", "fetch", id, "--out", mountPoint)
		if remaining, _ := os.ReadDir(mountPoint); len(remaining) > 0 {
			t.Errorf("the failed fetch left %v", remaining)
		}
	}
	desk.AssertFails(1, "nearly full", "--home", mountPoint, "up")
}
