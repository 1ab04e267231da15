package main

import (
	"os"
	"strings"
	"testing"

	"creatura/cmd/internal/cli"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	var expected strings.Builder
	writeMarkdown(&expected, cli.NewCommandTree())
	content, err := os.ReadFile("../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	actual := strings.ReplaceAll(string(content), "\r\n", "\n")
	if actual != expected.String() {
		t.Error("docs/commands.md is out of date; run `make docs`")
	}
}
