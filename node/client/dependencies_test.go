package client

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The package imports api, so this covers both.
func TestClientLinksNeitherBadgerNorLibp2p(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(output), "creatura/node/api") {
		t.Fatalf("go list printed %q, expected the client's dependencies", output)
	}
	for dependency := range strings.FieldsSeq(string(output)) {
		if strings.Contains(dependency, "/badger") || strings.Contains(dependency, "/libp2p/") {
			t.Errorf("the client imports %s", dependency)
		}
	}
}

func TestOnlyWindowsBinaryLinksWinio(t *testing.T) {
	for goos, expected := range map[string]bool{"linux": false, "darwin": false, "windows": true} {
		cmd := exec.CommandContext(t.Context(), "go", "list", "-deps", "creatura/cmd/creatura")
		cmd.Env = append(os.Environ(), "GOOS="+goos)
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		if isLinked := strings.Contains(string(output), "/go-winio"); isLinked != expected {
			t.Errorf("the binary for %s links go-winio: %v, expected %v", goos, isLinked, expected)
		}
	}
}
