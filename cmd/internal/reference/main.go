// Reference prints docs/commands.md or, with -package, writes the man pages and shell completions.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"creatura/cmd/internal/cli"
)

const maxColumnCount = 120

func main() {
	outputDirectory := flag.String("package", "", "the `directory` in which to create man/ and completions/")
	flag.Parse()
	root := cli.NewCommandTree()
	if *outputDirectory == "" {
		writeMarkdown(os.Stdout, root)
		return
	}
	if err := writeManPages(filepath.Join(*outputDirectory, "man"), root); err != nil {
		log.Fatal(err)
	}
	if err := writeCompletions(filepath.Join(*outputDirectory, "completions"), root); err != nil {
		log.Fatal(err)
	}
}

func writeMarkdown(w io.Writer, root *cobra.Command) {
	fmt.Fprint(w, "# Commands\n\n`make docs` generates this page from the program's help.\n\n")
	fmt.Fprintf(w, "```\n%s\n\nFlags of every command:\n%s```\n", root.Long, root.PersistentFlags().FlagUsages())
	for _, group := range root.Groups() {
		fmt.Fprintf(w, "\n## %s\n", group.ID)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				writeCommand(w, cmd)
			}
		}
	}
}

// writeCommand writes a section for cmd, and for each of its descendants.
func writeCommand(w io.Writer, cmd *cobra.Command) {
	fmt.Fprintf(w, "\n### %s %s\n\n", cmd.Parent().CommandPath(), cmd.Use)
	if hasTopLevelEquivalent(cmd) {
		fmt.Fprintf(w, "The same as `creatura %s`.\n", cmd.Name())
		return
	}
	paragraphs := []string{cmd.Long}
	if flagUsages := cmd.LocalNonPersistentFlags().FlagUsagesWrapped(maxColumnCount); flagUsages != "" {
		paragraphs = append(paragraphs, strings.TrimRight(flagUsages, "\n"))
	}
	if cmd.HasExample() {
		paragraphs = append(paragraphs, "Examples:\n"+cmd.Example)
	}
	fmt.Fprintf(w, "```\n%s\n```\n", strings.Join(paragraphs, "\n\n"))
	for _, subcommand := range cmd.Commands() {
		writeCommand(w, subcommand)
	}
}

func hasTopLevelEquivalent(cmd *cobra.Command) bool {
	return slices.ContainsFunc(cmd.Root().Commands(), func(topLevel *cobra.Command) bool {
		return topLevel != cmd && topLevel.Use == cmd.Use && topLevel.Long == cmd.Long
	})
}

func writeManPages(directory string, root *cobra.Command) error {
	if err := os.MkdirAll(directory, 0o750); err != nil {
		return err
	}
	root.DisableAutoGenTag = true
	return doc.GenManTree(root, &doc.GenManHeader{Source: "creatura", Manual: "creatura"}, directory)
}

func writeCompletions(directory string, root *cobra.Command) error {
	if err := os.MkdirAll(directory, 0o750); err != nil {
		return err
	}
	basePath := filepath.Join(directory, "creatura")
	if err := root.GenBashCompletionFileV2(basePath+".bash", true); err != nil {
		return err
	}
	if err := root.GenZshCompletionFile(basePath + ".zsh"); err != nil {
		return err
	}
	if err := root.GenFishCompletionFile(basePath+".fish", true); err != nil {
		return err
	}
	return root.GenPowerShellCompletionFileWithDesc(basePath + ".ps1")
}
