package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"creatura/cmd/internal/terminal"
	"creatura/node/client/workflow"
)

// streams holds the standard streams and the flags that control their use. Results go to stdout, and everything else
// to stderr. It implements workflow.UI.
type streams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// out and errOut print sanitized text to stdout and stderr.
	out, errOut *terminal.Screen

	isJSON    bool
	assumeYes bool
}

func newStreams(stdin io.Reader, stdout, stderr io.Writer) *streams {
	return &streams{
		stdin:  stdin,
		stdout: stdout,
		stderr: stderr,
		out:    terminal.NewScreen(stdout),
		errOut: terminal.NewScreen(stderr),
	}
}

// printResult encodes result if --json is set, and otherwise calls printText.
func (s *streams) printResult(result any, printText func()) error {
	if s.isJSON {
		return newJSONEncoder(s.stdout).Encode(result)
	}
	printText()
	return nil
}

func newJSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func (s *streams) PrintNotice(format string, args ...any) { s.errOut.PrintLine(format, args...) }

func (s *streams) PrintWarning(text string) { s.errOut.PrintStyledLine(terminal.Alert, "%s", text) }

func (s *streams) printWarnings(texts []string) {
	for _, text := range texts {
		s.PrintWarning(text)
	}
}

func (s *streams) NewProgressBar() workflow.ProgressBar { return s.errOut.NewProgressBar() }

func (s *streams) CancelOnInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

func (s *streams) isInteractive() bool { return terminal.IsTerminal(s.stdin) }

// Confirm returns true if --yes is set, and defaultAnswer if stdin is not a terminal.
func (s *streams) Confirm(question string, defaultAnswer bool) bool {
	if s.assumeYes {
		return true
	}
	if !s.isInteractive() {
		return defaultAnswer
	}
	fmt.Fprintf(s.stderr, "%s [y/N] ", terminal.SanitizeText(question))
	answer, _ := bufio.NewReader(s.stdin).ReadString('\n')
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y")
}
