package process

import (
	"errors"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

func readStatus(pid int) (status, error) {
	const access = windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
	handle, err := windows.OpenProcess(access, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return status{}, errNoProcess
	}
	if err != nil {
		return status{}, err
	}
	defer windows.CloseHandle(handle)

	// A process that has exited can be opened for as long as any handle to it exists.
	waitResult, err := windows.WaitForSingleObject(handle, 0)
	if err == nil && waitResult == windows.WAIT_OBJECT_0 {
		return status{}, errNoProcess
	}
	var creationTime, exitTime, kernelTime, userTime windows.Filetime
	if err := windows.GetProcessTimes(handle, &creationTime, &exitTime, &kernelTime, &userTime); err != nil {
		return status{}, err
	}
	parentPID, err := readParentPID(handle)
	if err != nil {
		return status{}, err
	}
	return status{
		executableName: readExecutableName(handle),
		parentPID:      parentPID,
		startTime:      uint64(creationTime.Nanoseconds()),
	}, nil
}

func readParentPID(handle windows.Handle) (int, error) {
	var info windows.PROCESS_BASIC_INFORMATION
	infoBytes := uint32(unsafe.Sizeof(info))
	//nolint:gosec // The size of info is passed with it.
	err := windows.NtQueryInformationProcess(
		handle, windows.ProcessBasicInformation, unsafe.Pointer(&info), infoBytes, nil)
	return int(info.InheritedFromUniqueProcessId), err
}

// readExecutableName returns "" on failure, so that the process is not treated as a shell.
func readExecutableName(handle windows.Handle) string {
	var path [1024]uint16
	pathLength := uint32(len(path))
	if err := windows.QueryFullProcessImageName(handle, 0, &path[0], &pathLength); err != nil {
		return ""
	}
	return filepath.Base(windows.UTF16ToString(path[:]))
}
