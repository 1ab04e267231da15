package cli

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/hosts"
	"creatura/cmd/internal/render"
	"creatura/node/api"
)

func newJumpCommand(env *environment) *cobra.Command {
	request := new(api.ItemRequest)
	return &cobra.Command{
		Use:   "jump [ID]",
		Short: "Go to the terminal of an inbox item, a session or a claim",
		Long: "Without ID, it takes the most urgent item. It focuses the session's tmux pane if that is on this computer.\n" +
			"Otherwise it prints the machine, the directory and a command that leads there.",
		Args: bindOptionalArg(&request.ID),
		RunE: env.bindOptions(runJump, request),
	}
}

type jumpResult struct {
	Name      string `json:"name"`
	Directory string `json:"directory"`
	IsFocused bool   `json:"focused"`
	Command   string `json:"command,omitempty"`
}

func runJump(ctx context.Context, env *environment, request *api.ItemRequest) error {
	target, err := env.runner.Call(ctx, api.FindTerminal, *request)
	if err != nil {
		return err
	}
	work := target.Work
	result := jumpResult{Name: work.Name, Directory: work.Directory}
	switch {
	case target.Host != "":
		result.Command = formatShellCommand("ssh", "-t", "--", target.Host, "creatura", "jump", work.Claim.Short())
	case target.TmuxPane != "" && runTmux(ctx, target, "select-window") == nil && runTmux(ctx, target, "select-pane") == nil:
		result.IsFocused = showPane(ctx, env, target)
		if !result.IsFocused {
			result.Command = formatShellCommand("tmux", "-S", target.TmuxSocket, "attach", "-t", target.TmuxPane)
		}
	default:
		result.Command = formatLocalCommand(work)
	}
	return env.printResult(result, func() {
		const format = "%s (%s) is on %s, in %s."
		env.out.PrintLine(
			format,
			work.Goal,
			strings.TrimSpace(render.FormatSession(work).Text+" "+string(work.State)),
			work.Name,
			work.Directory,
		)
		if target.Host == "" && !result.IsFocused {
			env.out.PrintLine("No terminal could be focused. This leads there:")
		}
		if result.Command != "" {
			env.out.PrintLine("  %s", result.Command)
		}
	})
}

func newTmuxCommand(ctx context.Context, target api.Terminal, subcommand string) *exec.Cmd {
	return exec.CommandContext(ctx, "tmux", "-S", target.TmuxSocket, subcommand, "-t", target.TmuxPane)
}

func runTmux(ctx context.Context, target api.Terminal, subcommand string) error {
	return newTmuxCommand(ctx, target, subcommand).Run()
}

// showPane switches the current tmux client to the pane or, outside tmux, attaches this terminal until it detaches.
func showPane(ctx context.Context, env *environment, target api.Terminal) (isShown bool) {
	if current := hosts.FindTmuxPane(); current.Socket != "" {
		return current.Socket == target.TmuxSocket && runTmux(ctx, target, "switch-client") == nil
	}
	if !env.isInteractive() || env.isJSON {
		return false
	}
	attach := newTmuxCommand(ctx, target, "attach")
	attach.Stdin, attach.Stdout = os.Stdin, os.Stdout
	return attach.Run() == nil
}

// formatLocalCommand resumes a session only if no terminal has it.
func formatLocalCommand(work api.Work) string {
	if work.Directory == "" {
		return ""
	}
	command := formatShellCommand("cd", work.Directory)
	host, _ := hosts.FindHost(work.Tool)
	if host.ResumeArg != "" && slices.Contains([]api.State{api.StateDead, api.StateEnded}, work.State) {
		command += " && " + formatShellCommand(host.Name, host.ResumeArg, work.Session)
	}
	return command
}

func formatShellCommand(words ...string) string {
	for i, word := range words {
		words[i] = hosts.QuoteShellWord(word)
	}
	return strings.Join(words, " ")
}
