package hosts

import (
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// invocation is a program call whose arguments have the form of a creatura hook. The program may be any other.
type invocation struct {
	// words are the program and its arguments, after quote removal.
	words []string
	job   hookJob
	// tool and goal are the values of --tool and --goal, or empty if the flag is absent.
	tool, goal string
	// isStandalone is set if the command line has a form that setup writes: this call, and optionally "exit 0".
	isStandalone bool
	// hasExitSuffix is set if "exit 0" follows a standalone call.
	hasExitSuffix bool
}

func (i invocation) program() string { return i.words[0] }

// isManaged reports whether setup may rewrite and remove the command. Any other form is user-written.
func (i invocation) isManaged() bool { return i.isStandalone && i.tool != "" }

// isForTool reports whether the hook reads the events of tool.
func (i invocation) isForTool(tool string) bool {
	return strings.EqualFold(i.tool, tool) || i.tool == "" && tool == DefaultTool
}

// parseInvocations returns the invocations in a shell command line. It executes nothing. In a PowerShell command line
// it finds the same words, except for the quotes inside them.
func parseInvocations(commandLine string) []invocation {
	commandLine = strings.TrimPrefix(commandLine, powerShellCallOperator)
	script, err := syntax.NewParser().Parse(strings.NewReader(commandLine), "")
	if err != nil {
		return nil
	}
	standaloneCall := findStandaloneCall(script, commandLine)
	var invocations []invocation
	syntax.Walk(script, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			return true
		}
		words, isLiteral := expandWords(call, commandLine)
		for _, parsed := range parseWords(words) {
			parsed.isStandalone = call == standaloneCall && isLiteral && slices.Equal(parsed.words, words)
			parsed.hasExitSuffix = parsed.isStandalone && len(script.Stmts) > 1
			invocations = append(invocations, parsed)
		}
		return true
	})
	return invocations
}

// findStandaloneCall returns the script's call if it has no operator, redirection, assignment or comment, and at most
// "exit 0" follows it. Otherwise it returns nil.
func findStandaloneCall(script *syntax.File, source string) *syntax.CallExpr {
	if len(script.Stmts) == 0 {
		return nil
	}
	call, isCall := script.Stmts[0].Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 {
		return nil
	}
	remainder := source[:call.Pos().Offset()] + source[call.End().Offset():]
	remainder = strings.Join(strings.Fields(remainder), "")
	if remainder != "" && remainder != ";exit0" {
		return nil
	}
	return call
}

// expandWords removes quotes and expands ~ and $HOME. A word with any other expansion is returned as its source
// text, and then the second result is false.
func expandWords(call *syntax.CallExpr, source string) ([]string, bool) {
	config := &expand.Config{Env: expand.ListEnviron("HOME=" + filepath.ToSlash(joinUserHome())), NoUnset: true}
	var words []string
	isLiteral := true
	for _, word := range call.Args {
		fields, err := expand.Fields(config, word)
		if err != nil {
			fields = []string{source[word.Pos().Offset():word.End().Offset()]}
			isLiteral = false
		}
		words = append(words, fields...)
	}
	return words, isLiteral
}

// parseWords returns the invocations in one argument vector, including those that a wrapper or a shell runs.
func parseWords(words []string) []invocation {
	if len(words) == 0 {
		return nil
	}
	switch getProgramName(words[0]) {
	case "sh", "bash", "dash", "zsh":
		for index, word := range words[:len(words)-1] {
			if strings.HasPrefix(word, "-") && strings.HasSuffix(word, "c") {
				return parseNestedCommand(words[index+1])
			}
		}
		return nil
	case "command", "env", "exec", "nice", "nohup", "sudo", "timeout":
		index := slices.IndexFunc(words[1:], isCreaturaName)
		if index < 0 {
			return nil
		}
		words = words[index+1:]
	}
	return parseHookArguments(words)
}

func parseNestedCommand(commandLine string) []invocation {
	invocations := parseInvocations(commandLine)
	for index := range invocations {
		invocations[index].isStandalone = false
	}
	return invocations
}

// parseHookArguments returns one invocation if the arguments after words[0] select a hook job.
func parseHookArguments(words []string) []invocation {
	call := invocation{words: words}
	flags := pflag.NewFlagSet("hook", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.StringVar(&call.tool, "tool", "", "")
	flags.StringVar(&call.goal, "goal", "", "")
	flags.Bool(BackgroundFlag, false, "")
	flags.Bool("json", false, "")
	flags.BoolP("yes", "y", false, "")
	flags.String("home", "", "")
	if err := flags.Parse(words[1:]); err != nil {
		return nil
	}
	call.job = hookJob(flags.Arg(0) + " " + flags.Arg(1))
	if !slices.Contains([]hookJob{recordJob, attentionJob, guardJob, askJob, approveJob, wakeJob}, call.job) {
		return nil
	}
	return []invocation{call}
}

// getProgramName returns the lower-case base name of program, without ".exe".
func getProgramName(program string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(program, `\`, "/"))), ".exe")
}

// isCreaturaName reports whether program is named creatura, or is an unexpanded word such as $(which creatura).
func isCreaturaName(program string) bool {
	name := strings.Trim(getProgramName(program), `"`)
	isUnexpanded := strings.ContainsAny(name, "$`")
	return name == "creatura" || isUnexpanded && strings.Contains(name, "creatura")
}
