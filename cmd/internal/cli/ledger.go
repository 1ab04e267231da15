package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
	"creatura/node/client"
)

// tableRowCount is how many entries are aligned as one table, so that memory use does not grow with the ledger.
const tableRowCount = 1000

type ledgerOptions struct{ request api.EntriesRequest }

func newLedgerCommand(env *environment) *cobra.Command {
	opts := new(ledgerOptions)
	cmd := &cobra.Command{
		Use:     "ledger",
		Short:   "List the entries that this cell can read, oldest first",
		Example: formatExamples("creatura cell ledger --kind handoff --cell laptop --limit 10"),
		RunE:    env.bindOptions(runLedger, opts),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.request.Path, "path", "", "list the history of one `claim`, in causal order")
	flags.StringVar(&opts.request.Kind, "kind", "", "filter by `kind` of entry")
	flags.StringVar(&opts.request.Cell, "cell", "", "filter by the `cell` that wrote the entry")
	flags.IntVarP(&opts.request.Limit, "limit", "n", 0, "list only the newest `n` entries")
	return cmd
}

func runLedger(ctx context.Context, env *environment, opts *ledgerOptions) error {
	if env.isJSON {
		return streamEntriesAsJSON(ctx, env, opts.request)
	}
	var batch []api.Entry
	entryCount := 0
	err := client.List(ctx, env.client, api.ListEntries, opts.request, func(entry api.Entry) error {
		entryCount++
		batch = append(batch, entry)
		if len(batch) == tableRowCount {
			env.out.PrintTable(buildEntryTable(batch))
			batch = batch[:0]
		}
		return nil
	})
	if len(batch) > 0 {
		env.out.PrintTable(buildEntryTable(batch))
	}
	if err != nil {
		return err
	}
	if entryCount == 0 {
		env.out.PrintLine("No entries match.")
	}
	return nil
}

// streamEntriesAsJSON copies the node's encoding of each entry into one array, without decoding it.
func streamEntriesAsJSON(ctx context.Context, env *environment, request api.EntriesRequest) error {
	w := bufio.NewWriter(env.stdout)
	fmt.Fprint(w, "[")
	separator := ""
	listRawEntries := api.Listing[api.EntriesRequest, json.RawMessage](api.ListEntries)
	err := client.List(ctx, env.client, listRawEntries, request, func(entry json.RawMessage) error {
		_, err := fmt.Fprintf(w, "%s%s", separator, entry)
		separator = ",\n"
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(w, "]")
	return w.Flush()
}

func buildEntryTable(entries []api.Entry) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "ID"},
		{Title: "TIME"},
		{Title: "MACHINE", MinWidth: 8},
		{Title: "SEQ", IsOptional: true},
		{Title: "KIND"},
		{Title: "SUMMARY", MinWidth: 20},
	}}
	for _, entry := range entries {
		timestamp := ""
		if !entry.Time.IsZero() {
			timestamp = entry.Time.Local().Format(time.DateTime)
		}
		seq := fmt.Sprint(entry.Seq)
		if entry.IsDisplaced {
			seq += " (displaced)"
		}
		table.AddRow(
			terminal.Field{Text: entry.ID.Short(), Style: terminal.Faint},
			terminal.Field{Text: timestamp},
			terminal.Field{Text: entry.Name},
			terminal.Field{Text: seq, Style: terminal.Faint},
			terminal.Field{Text: entry.Kind},
			terminal.Field{Text: entry.Summary},
		)
	}
	return table
}

func formatEntryCount[N int | uint64](count N) string {
	return terminal.FormatCount(count, "entry", "entries")
}

func newDigestCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "digest",
		Short: "Print a hash of the ledger",
		Long:  "Two cells print the same hash if and only if their ledgers are equal.",
		RunE:  env.bind(runDigest),
	}
}

func runDigest(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.GetDigest, api.None{}, func(digest api.LedgerDigest) {
		cellCount := terminal.FormatCount(digest.CellCount, "cell", "cells")
		env.out.PrintLine("%s  %s from %s", digest.Digest, formatEntryCount(digest.EntryCount), cellCount)
	})
}

func newVerifyCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Verify every signature, hash link and body in the ledger",
		RunE:  env.bind(runVerify),
	}
}

func runVerify(ctx context.Context, env *environment) error {
	result, err := env.runner.Call(ctx, api.Verify, api.None{})
	if err != nil {
		return err
	}
	if len(result.Faults) > 0 {
		const format = "the ledger is corrupt: %s; if a peer's ledger is valid, " +
			"stop the node and move %s away to download it again"
		return fmt.Errorf(format, strings.Join(result.Faults, "; "), env.home.StoreDirectory())
	}
	return env.printResult(result, func() {
		env.out.PrintLine("Verified %s and %d trust records.", formatEntryCount(result.EntryCount), result.RecordCount)
	})
}

func newSyncCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "sync",
		Short: "Sync now with every reachable peer and hub",
		Long:  "The node also syncs automatically. This fails only if peers or hubs are known and none responds.",
		RunE:  env.bind(runSync),
	}
}

func runSync(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.Sync, api.None{}, func(rounds []api.SyncRound) {
		if len(rounds) == 0 {
			env.out.PrintLine("No peer or hub is known yet; `creatura invite` adds a computer.")
		}
		for _, round := range rounds {
			if round.Problem != "" {
				env.out.PrintStyledLine(terminal.Faint, "%s: not synced (%s)", round.Title(), round.Problem)
			} else {
				env.out.PrintLine("%s: received %d, sent %d", round.Title(), round.PulledCount, round.PushedCount)
			}
		}
	})
}

type exportOptions struct{ outputPath string }

func newExportCommand(env *environment) *cobra.Command {
	opts := new(exportOptions)
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the encrypted ledger to one file",
		Long:  "Only the fleet's cells can decrypt it.",
		RunE:  env.bindOptions(runExport, opts),
	}
	addOutputFlag(cmd, &opts.outputPath)
	return cmd
}

func runExport(ctx context.Context, env *environment, opts *exportOptions) error {
	if opts.outputPath == stdioPath && terminal.IsTerminal(env.stdout) {
		return api.Errorf(api.Usage, "an export is binary data; pass a file to --out, or redirect stdout")
	}
	var digest api.LedgerDigest
	err := env.writeOutput(opts.outputPath, func(w io.Writer) error {
		var err error
		digest, err = client.Transfer(ctx, env.client, api.Export, api.None{}, client.Streams{Download: w})
		return err
	})
	if err != nil {
		return err
	}
	return env.printResult(digest, func() { env.out.PrintLine("Exported %s.", formatEntryCount(digest.EntryCount)) })
}

type importOptions struct{ inputPath string }

func newImportCommand(env *environment) *cobra.Command {
	opts := new(importOptions)
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Merge an export of this fleet's ledger",
		Long:  "Every entry is verified as if it came from a peer. If FILE is -, it is read from stdin.",
		Args:  bindArgs(&opts.inputPath),
		RunE:  env.bindOptions(runImport, opts),
	}
}

func runImport(ctx context.Context, env *environment, opts *importOptions) error {
	input, err := env.openInput(opts.inputPath)
	if err != nil {
		return err
	}
	defer input.Close()
	result, err := client.Transfer(ctx, env.client, api.Import, api.None{}, client.Streams{Upload: input})
	if err != nil {
		return fmt.Errorf("importing %s: %w", opts.inputPath, err)
	}
	return env.printResult(result, func() {
		const format = "Imported %s and %d trust records that this cell did not have."
		env.out.PrintLine(format, formatEntryCount(result.EntryCount), result.RecordCount)
		if result.ExcludedCount > 0 {
			env.out.PrintLine("Skipped %s that a revocation invalidates.", formatEntryCount(result.ExcludedCount))
		}
	})
}

func newRecoverCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "recover",
		Short: "Allow this cell to write again after it lost its newest entries",
		Long: "A cell that lost its store does not write until it has its own entries back, because an offline\n" +
			"cell may have them. This command ends the wait. If the entries arrive later, the cell's log shows\n" +
			"a fork, and no data is lost.",
		RunE: env.bind(runRecover),
	}
}

func runRecover(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.Recover, api.None{}, func(digest api.LedgerDigest) {
		env.out.PrintLine("This cell can write. It has %s.", formatEntryCount(digest.EntryCount))
	})
}
