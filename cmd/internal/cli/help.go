package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// plainValue hides a value's IsBoolFlag method, for which pflag's usage would append "[=true|false]" to the flag.
type plainValue struct{ pflag.Value }

// simplifyFlagUsages makes the boolean flags of cmd print as a bare name. It does not affect their parsing.
func simplifyFlagUsages(cmd *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				flag.Value = plainValue{flag.Value}
			}
		})
	}
}

// installUsageFunc simplifies the flags only when usage is printed, so that other runs do not pay for it.
func installUsageFunc(root *cobra.Command) {
	printUsage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		simplifyFlagUsages(cmd)
		return printUsage(cmd)
	})
}

// formatSynopsis returns the shortest valid command line of cmd, such as "creatura claim --goal TEXT".
func formatSynopsis(cmd *cobra.Command) string {
	words := append([]string{cmd.CommandPath()}, strings.Fields(cmd.Use)[1:]...)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, isRequired := flag.Annotations[cobra.BashCompOneRequiredFlag]; isRequired {
			valueName, _ := pflag.UnquoteUsage(flag)
			words = append(words, "--"+flag.Name, strings.ToUpper(valueName))
		}
	})
	return strings.Join(words, " ")
}

// NewCommandTree returns the root command, for generating the reference.
func NewCommandTree() *cobra.Command {
	root := newRootCommand(&environment{streams: newStreams(nil, io.Discard, io.Discard)}, nil)
	for pending := []*cobra.Command{root}; len(pending) > 0; pending = pending[1:] {
		simplifyFlagUsages(pending[0])
		pending = append(pending, pending[0].Commands()...)
	}
	return root
}
