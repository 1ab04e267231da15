package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	windowsOS = "windows"
	// powerShellCallOperator must precede a quoted program path in PowerShell.
	powerShellCallOperator = "& "
	// powerShellQuotes are the characters that end a single-quoted string in PowerShell.
	powerShellQuotes = "'‘’‚‛"
	// plainCharacters need no quotes in a POSIX shell or in PowerShell.
	plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:+"
)

// shell is a program and the arguments that precede a command line.
type shell []string

// findBash returns the shell of a tool that uses bash, and PowerShell on Windows.
func findBash(goos string) shell {
	if goos == windowsOS {
		return findPowerShell()
	}
	return shell{"bash", "-c"}
}

// findUserShell returns the shell of a tool that uses the user's shell if that is bash or zsh, and PowerShell on
// Windows.
func findUserShell(goos string) shell {
	if goos == windowsOS {
		return findPowerShell()
	}
	if program := os.Getenv("SHELL"); slices.Contains([]string{"bash", "zsh"}, filepath.Base(program)) {
		return shell{program, "-c"}
	}
	if program, err := exec.LookPath("bash"); err == nil {
		return shell{program, "-c"}
	}
	return shell{"/bin/sh", "-c"}
}

// findPowerShell prefers PowerShell 7 to Windows PowerShell, as the tools do.
func findPowerShell() shell {
	program, err := exec.LookPath("pwsh.exe")
	if err != nil {
		program = "powershell.exe"
	}
	return shell{program, "-NoProfile", "-NonInteractive", "-Command"}
}

// convertSeparators replaces the path separators of Windows by slashes, because Git Bash drops backslashes.
func convertSeparators(goos, word string) string {
	if goos == windowsOS {
		return strings.ReplaceAll(word, `\`, "/")
	}
	return word
}

func needsQuotes(word string) bool { return word == "" || strings.Trim(word, plainCharacters) != "" }

// QuoteShellWord quotes word for a POSIX shell on this operating system, if necessary.
func QuoteShellWord(word string) string { return quotePOSIXWord(convertSeparators(runtime.GOOS, word)) }

func quotePOSIXWord(word string) string {
	if !needsQuotes(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func quotePowerShellWord(word string) string {
	if !needsQuotes(word) {
		return word
	}
	for quote := range strings.SplitSeq(powerShellQuotes, "") {
		word = strings.ReplaceAll(word, quote, quote+quote)
	}
	return "'" + word + "'"
}

func formatPOSIXCommand(words []string) string {
	return strings.Join(mapWords(words, quotePOSIXWord), " ")
}

func formatPowerShellCommand(words []string) string {
	commandLine := strings.Join(mapWords(words, quotePowerShellWord), " ")
	if needsQuotes(words[0]) {
		return powerShellCallOperator + commandLine
	}
	return commandLine
}

func mapWords(words []string, convert func(string) string) []string {
	converted := make([]string, len(words))
	for index, word := range words {
		converted[index] = convert(word)
	}
	return converted
}
