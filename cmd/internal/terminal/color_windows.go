package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableColor turns on the console's escape sequence processing, which is off by default, and reports success.
func enableColor(file *os.File) bool {
	var mode uint32
	console := windows.Handle(file.Fd())
	if err := windows.GetConsoleMode(console, &mode); err != nil {
		return false
	}
	mode |= windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING
	return windows.SetConsoleMode(console, mode) == nil
}
