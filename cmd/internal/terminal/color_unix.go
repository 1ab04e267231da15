//go:build unix

package terminal

import "os"

func enableColor(*os.File) bool { return true }
