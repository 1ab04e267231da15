package process

import "golang.org/x/sys/unix"

// zombieState is SZOMB in sys/proc.h.
const zombieState = 5

func readStatus(pid int) (status, error) {
	matches, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return status{}, err
	}
	if len(matches) == 0 || matches[0].Proc.P_stat == zombieState {
		return status{}, errNoProcess
	}
	info := matches[0]
	return status{
		executableName: unix.ByteSliceToString(info.Proc.P_comm[:]),
		parentPID:      int(info.Eproc.Ppid),
		startTime:      uint64(info.Proc.P_starttime.Nano()),
	}, nil
}
