package notify

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"creatura/node/api"
)

func TestWindowsNoticeCannotLeaveItsQuoting(t *testing.T) {
	escaped := escapeDesktopText("windows", "]]]>> $(calc) `n\n\"@; calc\n”@ 5 > 4")
	if syntax := regexp.MustCompile("]]>|[$`]|(?m)^[\"“”„]@").FindString(escaped); syntax != "" {
		t.Errorf("%q contains %q", escaped, syntax)
	}
	if !strings.HasSuffix(escaped, " 5 > 4") {
		t.Errorf("%q has lost plain text", escaped)
	}
}

func TestDesktopNoticeNamesTheProductAndStopsWithItsContext(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux uses notify-send")
	}
	directory := t.TempDir()
	argumentsPath := filepath.Join(directory, "arguments")
	// It blocks until the test's directory is removed.
	script := "#!/bin/sh\necho \"$@\" >'" + argumentsPath + "'\nwhile [ -e \"$0\" ]; do sleep 0.05; done\n"
	if err := os.WriteFile(filepath.Join(directory, "notify-send"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", directory+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+filepath.Join(directory, "none"))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- sendNotice(ctx, api.DesktopURL, "<b>") }()
	var arguments []byte
	for deadline := time.Now().Add(sendTimeout); len(arguments) == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
		arguments, _ = os.ReadFile(argumentsPath)
	}
	if expected := "creatura &lt;b&gt; -a creatura "; !strings.HasPrefix(string(arguments), expected) {
		t.Errorf("the arguments are %q, expected the prefix %q", arguments, expected)
	}
	cancel()
	select {
	case err := <-result:
		if !errors.Is(err, context.Canceled) {
			t.Errorf("the error is %v, expected %v", err, context.Canceled)
		}
	case <-time.After(sendTimeout):
		t.Error("sendNotice ignores its context")
	}
}
