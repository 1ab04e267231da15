package e2e

import (
	"log"
	"os"
	"runtime"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

// binaryPath is the creatura binary that TestMain builds.
var binaryPath string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "binary")
	if err != nil {
		log.Fatal(err)
	}
	binaryPath, err = e2etest.Build(directory, strings.Fields(os.Getenv("TEST_BUILD_FLAGS"))...)
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)
	m.Run()
}

// skipUnlessMemoryLimitsWork skips a test that runs creatura under prlimit.
func skipUnlessMemoryLimitsWork(t *testing.T) {
	if runtime.GOOS != "linux" || os.Getenv("TEST_BUILD_FLAGS") == "-race" {
		t.Skip("the test requires prlimit and a binary without shadow memory")
	}
}
