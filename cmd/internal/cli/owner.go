package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/home"
)

const minPassphraseLength = 8

func newOwnerCommand(env *environment) *cobra.Command {
	return newParentCommand(
		"owner",
		"Back up, restore and replace the owner's keys, which control the fleet's membership",
		newOwnerBackupCommand(env),
		newOwnerRestoreCommand(env),
		newOwnerRotateCommand(env),
		newOwnerAcceptCommand(env),
	)
}

type ownerBackupOptions struct{ outputPath, passphrasePath string }

type ownerBackupResult struct {
	Owner id.Fleet `json:"owner"`
	File  string   `json:"file"`
}

func newOwnerBackupCommand(env *environment) *cobra.Command {
	opts := new(ownerBackupOptions)
	cmd := &cobra.Command{
		Use:   "backup",
		Short: "Write the owner's keys to a file, encrypted with a passphrase",
		Long: "With this file and either a hub or an export, you can restore a fleet that has lost every computer.\n" +
			"Store it somewhere other than those computers.",
		RunE: env.bindOptions(runOwnerBackup, opts),
	}
	addOutputFlag(cmd, &opts.outputPath)
	addPassphraseFlag(cmd, &opts.passphrasePath)
	return cmd
}

func runOwnerBackup(ctx context.Context, env *environment, opts *ownerBackupOptions) error {
	backup, err := buildBackup(ctx, env)
	if err != nil {
		return err
	}
	if isNonEmptyFile(opts.outputPath) && !env.Confirm(opts.outputPath+" exists. Replace it?", false) {
		const format = "%s exists and was left as it is; name another file, or pass --yes"
		return api.Errorf(api.Conflict, format, opts.outputPath)
	}
	passphrase, err := readNewPassphrase(env.streams, opts.passphrasePath)
	if err != nil {
		return err
	}
	ciphertext, err := backup.Encrypt(passphrase)
	if err != nil {
		return err
	}
	if err := env.writeText(opts.outputPath, string(ciphertext)); err != nil {
		return err
	}
	if err := env.home.RecordBackup(backup.Fleet.Hubs); err != nil {
		return err
	}
	result := ownerBackupResult{Owner: backup.Owner.GetOwnerKeys().Fleet(), File: opts.outputPath}
	return env.printResult(result, func() { env.out.PrintLine("Wrote the owner's backup to %s.", opts.outputPath) })
}

func buildBackup(ctx context.Context, env *environment) (*home.Backup, error) {
	charter, err := env.runner.Call(ctx, api.GetCharter, api.None{})
	if err != nil {
		return nil, err
	}
	owner, err := env.home.LoadOwner()
	if err != nil {
		return nil, err
	}
	if owner == nil {
		return nil, home.ErrNotOwner
	}
	fleet := identity.JoinResponse{Records: charter.Records, Peers: charter.Peers, Hubs: charter.Hubs}
	return &home.Backup{Owner: *owner, Fleet: fleet}, nil
}

func isNonEmptyFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

type ownerRestoreOptions struct{ backupPath, name, passphrasePath string }

func newOwnerRestoreCommand(env *environment) *cobra.Command {
	opts := new(ownerRestoreOptions)
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore the owner's keys on this computer from a backup",
		Long: "Unless the home is in that fleet already, it gets a new cell. The cell can read the fleet's history\n" +
			"as soon as it receives it from a peer, a hub or `creatura cell import`.",
		Args: bindArgs(&opts.backupPath),
		RunE: env.bindOptions(runOwnerRestore, opts),
	}
	addCellNameFlag(cmd, &opts.name)
	addPassphraseFlag(cmd, &opts.passphrasePath)
	return cmd
}

func runOwnerRestore(ctx context.Context, env *environment, opts *ownerRestoreOptions) error {
	ciphertext, err := env.readText(opts.backupPath)
	if err != nil {
		return err
	}
	passphrase, err := readPassphrase(env.streams, opts.passphrasePath, "Passphrase: ")
	if err != nil {
		return err
	}
	backup, err := home.DecryptBackup(ciphertext, passphrase)
	if err != nil {
		return fmt.Errorf("%s was not restored: %w", opts.backupPath, err)
	}
	self, err := env.runner.RestoreOwner(ctx, backup, opts.name)
	if err != nil {
		return err
	}
	return env.printResult(self, func() {
		printIdentity(env, self)
		env.out.PrintLine("Revoke the cells that were lost: `creatura cell list` shows them.")
	})
}

func addPassphraseFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "passphrase-file", "",
		"read the passphrase from the first line of this `file` (default: prompt, or read stdin)")
}

// readPassphrase returns the first non-empty line of the file at path. If path is empty, it prompts on a terminal and
// otherwise reads stdin.
func readPassphrase(s *streams, path, prompt string) (string, error) {
	stdinFile, isFile := s.stdin.(*os.File)
	if path == "" && isFile && s.isInteractive() {
		return readHiddenLine(s, int(stdinFile.Fd()), prompt)
	}
	text, err := s.readText(cmp.Or(path, stdioPath))
	if err != nil {
		return "", err
	}
	line, _, _ := strings.Cut(strings.TrimLeft(text, "\r\n"), "\n")
	line = strings.TrimSuffix(line, "\r")
	if line == "" {
		return "", api.Errorf(api.Usage,
			"no passphrase was given; type one at a terminal, pipe it in, or use --passphrase-file")
	}
	return line, nil
}

// readHiddenLine reads from a terminal without echo. On Ctrl-C it restores the echo, which the default action of the
// signal would leave off.
func readHiddenLine(s *streams, fd int, prompt string) (string, error) {
	originalState, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	fmt.Fprint(s.stderr, prompt)
	defer fmt.Fprintln(s.stderr)
	var line []byte
	readErrs := make(chan error, 1)
	go func() {
		var err error
		line, err = term.ReadPassword(fd)
		readErrs <- err
	}()
	select {
	case err := <-readErrs:
		return string(line), err
	case <-interrupts:
		_ = term.Restore(fd, originalState)
		return "", api.Errorf(api.Canceled, "canceled at the passphrase prompt")
	}
}

// readNewPassphrase also checks the length, and on a terminal prompts a second time.
func readNewPassphrase(s *streams, path string) (string, error) {
	passphrase, err := readPassphrase(s, path, "Passphrase: ")
	if err != nil {
		return "", err
	}
	if utf8.RuneCountInString(passphrase) < minPassphraseLength {
		const format = "the passphrase protects the whole fleet, so it needs at least %d characters"
		return "", api.Errorf(api.Usage, format, minPassphraseLength)
	}
	if path != "" || !s.isInteractive() {
		return passphrase, nil
	}
	repeatedPassphrase, err := readPassphrase(s, path, "Repeat the passphrase: ")
	if err != nil {
		return "", err
	}
	if repeatedPassphrase != passphrase {
		return "", errors.New("the two passphrases differ; try again")
	}
	return passphrase, nil
}
