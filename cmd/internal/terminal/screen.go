// Package terminal prints styled lines, tables and progress bars. It sanitizes all text, so that content from another
// cell cannot move the cursor, set the window title or reorder a line.
package terminal

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Style is an ANSI Select Graphic Rendition parameter.
type Style string

// The styles of text.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Magenta Style = "35"
	Alert   Style = "1;33"
	// WhiteOnBlack is independent of the terminal's theme.
	WhiteOnBlack Style = "97;40"
)

// Field is a piece of text with one style.
type Field struct {
	Text  string
	Style Style
}

// Screen is an output stream and its terminal capabilities.
type Screen struct {
	// Width is the number of columns, or 0 if the stream is not a terminal.
	Width int

	writer   io.Writer
	hasColor bool
}

// IsTerminal reports whether stream is an *os.File that refers to a terminal.
func IsTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// ReadPassword reads a line from stream without echoing it. IsTerminal must hold for stream.
func ReadPassword(stream io.Reader) (string, error) {
	line, err := term.ReadPassword(int(stream.(*os.File).Fd()))
	return string(line), err
}

// NewScreen detects the width and the color support of w.
func NewScreen(w io.Writer) *Screen {
	screen := &Screen{writer: w}
	file, isFile := w.(*os.File)
	if isFile && IsTerminal(file) {
		screen.Width, _, _ = term.GetSize(int(file.Fd()))
		screen.hasColor = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColor(file)
	}
	return screen
}

// WithWriter returns a copy of s that prints to w.
func (s *Screen) WithWriter(w io.Writer) *Screen {
	return &Screen{Width: s.Width, writer: w, hasColor: s.hasColor}
}

// WithoutWidthLimit returns a copy of s with a Width of 0.
func (s *Screen) WithoutWidthLimit() *Screen { return &Screen{writer: s.writer, hasColor: s.hasColor} }

// PrintFields prints fields as one line without separators, truncated to the width of the screen.
func (s *Screen) PrintFields(fields ...Field) {
	var line strings.Builder
	remainingWidth := cmp.Or(s.Width, math.MaxInt)
	for _, field := range fields {
		if remainingWidth <= 0 {
			break
		}
		text, width := truncateText(SanitizeText(field.Text), remainingWidth)
		line.WriteString(s.applyStyle(field.Style, text))
		remainingWidth -= width
	}
	fmt.Fprintln(s.writer, line.String())
}

// PrintQuote prints text with a quotation prefix on each line. It wraps long lines itself, because a line that the
// terminal wraps has no prefix and could imitate creatura's own output.
func (s *Screen) PrintQuote(text string) {
	const prefix, prefixWidth = "  │ ", 4
	for line := range strings.SplitSeq(text, "\n") {
		line = SanitizeText(strings.ReplaceAll(line, "\t", "    "))
		if s.Width > prefixWidth+1 {
			line = ansi.Wrap(line, s.Width-prefixWidth, "")
		}
		for wrappedLine := range strings.SplitSeq(line, "\n") {
			fmt.Fprintln(s.writer, s.applyStyle(Faint, prefix)+wrappedLine)
		}
	}
}

// PrintLine formats its arguments like fmt.Sprintf, and prints the result as one line.
func (s *Screen) PrintLine(format string, args ...any) { s.PrintStyledLine(Plain, format, args...) }

// PrintStyledLine is PrintLine with a style.
func (s *Screen) PrintStyledLine(style Style, format string, args ...any) {
	fmt.Fprintln(s.writer, s.applyStyle(style, SanitizeText(fmt.Sprintf(format, args...))))
}

func (s *Screen) applyStyle(style Style, text string) string {
	if !s.hasColor || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
