//go:build windows && wine

package windows

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/windows"

	"creatura/node/process"
)

// runInJob enters a new job object with the limit flags args[0], and runs the command args[1:] in it. The job is closed
// when this process exits.
func runInJob(args []string) error {
	limitFlags, err := strconv.ParseUint(args[0], 10, 32)
	if err != nil {
		return err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = uint32(limitFlags)
	address := uintptr(unsafe.Pointer(&limits)) //nolint:gosec // The size of limits is passed with it.
	_, err = windows.SetInformationJobObject(
		job, windows.JobObjectExtendedLimitInformation, address, uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	if err := windows.AssignProcessToJobObject(job, windows.CurrentProcess()); err != nil {
		return err
	}
	return runWithStandardStreams(exec.CommandContext(context.Background(), args[1], args[2:]...))
}

// runJobParent runs runInJob in a child process. Like a host tool, it is outside the job, and exits with it.
func runJobParent(args []string) error {
	cmd := exec.CommandContext(context.Background(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), roleVariable+"=job")
	return runWithStandardStreams(cmd)
}

func runWithStandardStreams(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

func TestNodeOutlivesJobOfMCPServer(t *testing.T) {
	for name, limitFlags := range map[string]int{
		"no breakaway":     0,
		"breakaway":        windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK,
		"silent breakaway": windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
	} {
		t.Run(name, func(t *testing.T) {
			desk := newVessel(t, "desk").Init()
			limitFlags |= windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
			launcher := newRoleCommand(desk, "job-parent", strconv.Itoa(limitFlags), binaryPath, "mcp")
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
			session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: launcher}, nil)
			requireNoError(t, err)
			defer session.Close()
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "who"})
			requireNoError(t, err)
			if result.IsError {
				t.Fatalf("the tool returned %+v", result.Content[0])
			}
			node := process.Identify(desk.GetStatus().PID)

			requireNoError(t, session.Close())
			desk.Claim(goal)
			if desk.GetStatus().PID != node.PID || node.CheckLiveness(time.Now()) != process.Alive {
				t.Fatalf("node %d ended with the job", node.PID)
			}
		})
	}
}
