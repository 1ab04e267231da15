package process

import "os"

// requestExit kills the process, because Windows has no signal that reaches a detached one.
func requestExit(handle *os.Process) error { return handle.Kill() }
