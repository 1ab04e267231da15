package ledgertest

import (
	"fmt"
	"os"
	"runtime/pprof"
	"strings"
)

// RunAndCheckLeaks runs a package's tests, and exits with a failure if they left a goroutine of this module blocked
// forever. Call it from TestMain.
func RunAndCheckLeaks(tests interface{ Run() int }) {
	exitCode := tests.Run()
	var profile strings.Builder
	if err := pprof.Lookup("goroutineleak").WriteTo(&profile, 1); err != nil {
		fmt.Fprintln(os.Stderr, "writing the goroutine leak profile:", err)
		os.Exit(1)
	}
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, "\tcreatura/") {
			fmt.Fprintf(os.Stderr, "leaked goroutine:\n%s\n", stack)
			exitCode = 1
		}
	}
	os.Exit(exitCode)
}
