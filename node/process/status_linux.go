package process

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Indexes of the fields that follow the executable name in proc_pid_stat(5).
const (
	stateIndex     = 0
	parentPIDIndex = 1
	startTimeIndex = 19
)

func readStatus(pid int) (status, error) {
	path := "/proc/" + strconv.Itoa(pid) + "/stat"
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return status{}, errNoProcess
	}
	if err != nil {
		return status{}, err
	}
	// The name is in parentheses, and may itself contain spaces and parentheses.
	nameStart := bytes.IndexByte(content, '(')
	nameEnd := bytes.LastIndexByte(content, ')')
	fields := strings.Fields(string(content[nameEnd+1:]))
	if nameStart < 0 || nameEnd < nameStart || len(fields) <= startTimeIndex {
		return status{}, fmt.Errorf("parsing %s: unexpected content %.80q", path, content)
	}
	if state := fields[stateIndex]; state == "Z" || state == "X" {
		return status{}, errNoProcess
	}
	parentPID, err := strconv.Atoi(fields[parentPIDIndex])
	if err != nil {
		return status{}, fmt.Errorf("parsing the parent pid in %s: %w", path, err)
	}
	startTime, err := strconv.ParseUint(fields[startTimeIndex], 10, 64)
	if err != nil {
		return status{}, fmt.Errorf("parsing the start time in %s: %w", path, err)
	}
	return status{
		executableName: string(content[nameStart+1 : nameEnd]),
		parentPID:      parentPID,
		startTime:      startTime,
	}, nil
}
