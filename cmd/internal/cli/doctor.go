package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"creatura/cmd/internal/hints"
	"creatura/cmd/internal/hosts"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/disk"
	"creatura/ledger/store"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/home"
)

const (
	// lowDiskBytes is the free space below which doctor warns. The store stops writing at store.MinFreeBytes.
	lowDiskBytes     = 1 << 30
	nodeStartTimeout = 10 * time.Second
	charterTimeout   = time.Second
	// hookProbeTimeout is the time that the host tools allow a hook.
	hookProbeTimeout = 10 * time.Second
)

func newDoctorCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check this installation, and print a fix for each problem",
		Long: "It runs the hooks that setup installed, with an input that records nothing, and reports the settings that\n" +
			"turn hooks off, including those of the project in the working directory.\n" +
			"It exits 1 if it finds a fault, and 0 if it finds only warnings.",
		RunE: env.bind(runDoctor),
	}
}

func runDoctor(ctx context.Context, env *environment) error {
	findings := checkGuestCells(ctx, env)
	if len(findings) == 0 || env.home.HasCell() {
		findings = append(checkNode(ctx, env), findings...)
	}
	findings = append(findings, checkDisk(env.home)...)
	isNodeRunning := slices.ContainsFunc(findings, func(finding api.Finding) bool {
		return finding.Check == "node" && finding.Severity == api.SeverityOK
	})
	findings = append(findings, checkHosts(ctx, env.home, isNodeRunning)...)
	findings = append(findings, checkBackup(ctx, env)...)
	if err := env.printResult(findings, func() { printFindings(env.out, findings) }); err != nil {
		return err
	}
	faultCount := 0
	for _, finding := range findings {
		if finding.Severity == api.SeverityError {
			faultCount++
		}
	}
	if faultCount > 0 {
		return fmt.Errorf("found %s; each has its fix above", terminal.FormatCount(faultCount, "fault", "faults"))
	}
	return nil
}

func printFindings(out *terminal.Screen, findings []api.Finding) {
	symbols := map[api.Severity]terminal.Field{
		api.SeverityOK:      {Text: "✓ ", Style: terminal.Green},
		api.SeverityWarning: {Text: "! ", Style: terminal.Alert},
		api.SeverityError:   {Text: "✗ ", Style: terminal.Red},
	}
	for _, finding := range findings {
		description := terminal.Field{Text: fmt.Sprintf("%-9s %s", finding.Check, finding.Detail)}
		out.WithoutWidthLimit().PrintFields(symbols[finding.Severity], description)
		if finding.Fix != "" {
			out.PrintStyledLine(terminal.Bold, "%12s%s", "", finding.Fix)
		}
	}
}

func newOKFinding(check, detail string) api.Finding {
	return api.Finding{Check: check, Severity: api.SeverityOK, Detail: detail}
}

func newWarningFinding(check, detail, fix string) api.Finding {
	return api.Finding{Check: check, Severity: api.SeverityWarning, Detail: detail, Fix: fix}
}

func newErrorFinding(check, detail, fix string) api.Finding {
	return api.Finding{Check: check, Severity: api.SeverityError, Detail: detail, Fix: fix}
}

// checkNode starts the node if necessary, and includes the node's own findings.
func checkNode(ctx context.Context, env *environment) []api.Finding {
	if err := env.home.RequireCell(); err != nil {
		fix := "Run `creatura up`."
		if env.home.IsJoining() {
			fix = "Repeat `creatura join` while the computer that made the invite is online, or ask for a new invite."
		}
		return []api.Finding{newErrorFinding("cell", hints.FormatForCLI(err), fix)}
	}
	if _, err := env.home.LoadConfig(); err != nil {
		const fix = "Correct the setting, and run `creatura node stop`."
		return []api.Finding{newErrorFinding("settings", hints.FormatForCLI(err), fix)}
	}
	findings, err := diagnoseNode(ctx, env)
	if err != nil {
		fix := fmt.Sprintf("See the end of %s. If the node hangs, run `creatura node stop`.", env.home.LogPath())
		return []api.Finding{newErrorFinding("node", hints.FormatForCLI(err), fix)}
	}
	return findings
}

// checkGuestCells returns the problems of each guest cell or, for one that has none, a passing finding.
func checkGuestCells(ctx context.Context, env *environment) []api.Finding {
	var findings []api.Finding
	for _, guest := range env.runner.Client.ListGuestClients() {
		label := filepath.Base(string(guest.Home()))
		if memories, _ := client.Call(ctx, guest, api.ListMemories, api.MemoriesRequest{All: true}); len(memories) > 0 {
			label = memories[0].Name
		}
		problems, err := client.Call(ctx, guest, api.Diagnose, api.None{})
		if err != nil {
			problems = []api.Finding{newErrorFinding("", hints.FormatForCLI(err), "See "+guest.Home().LogPath()+".")}
		}
		problems = slices.DeleteFunc(
			problems,
			func(finding api.Finding) bool { return finding.Severity == api.SeverityOK },
		)
		if len(problems) == 0 {
			problems = []api.Finding{newOKFinding("", "a member or hub is connected")}
		}
		for _, finding := range problems {
			finding.Check, finding.Detail = "guest", label+": "+finding.Detail
			if finding.Severity == api.SeverityError { // Another person's fleet is no fault of this computer.
				finding.Severity = api.SeverityWarning
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

func diagnoseNode(ctx context.Context, env *environment) ([]api.Finding, error) {
	startCtx, cancel := context.WithTimeout(ctx, nodeStartTimeout)
	defer cancel()
	status, err := env.runner.Call(startCtx, api.GetStatus, api.None{})
	if err != nil {
		return nil, err
	}
	findings, err := env.runner.Call(ctx, api.Diagnose, api.None{})
	if err != nil {
		return nil, err
	}
	detail := fmt.Sprintf("%s is running, as pid %d", status.Version, status.PID)
	return slices.Insert(findings, 0, newOKFinding("node", detail)), nil
}

func checkDisk(cellHome home.Home) []api.Finding {
	freeBytes, err := disk.GetFreeBytes(string(cellHome))
	if err != nil {
		return nil // The home does not exist, which checkNode reports.
	}
	detail := humanize.IBytes(freeBytes) + " are free"
	fix := fmt.Sprintf("Free some space; below %s nothing is written. "+
		"`creatura cell clean` removes redundant copies of files.", humanize.IBytes(store.MinFreeBytes))
	switch {
	case freeBytes < store.MinFreeBytes:
		return []api.Finding{newErrorFinding("disk", detail, fix)}
	case freeBytes < lowDiskBytes:
		return []api.Finding{newWarningFinding("disk", detail, fix)}
	}
	return []api.Finding{newOKFinding("disk", detail)}
}

// checkHosts checks the installed host tools concurrently. It runs their hooks only if isNodeRunning is set.
func checkHosts(ctx context.Context, cellHome home.Home, isNodeRunning bool) []api.Finding {
	installedHosts := listInstalledHosts()
	findings := make([]api.Finding, len(installedHosts))
	var checks sync.WaitGroup
	for index, host := range installedHosts {
		checks.Go(func() { findings[index] = checkHost(ctx, cellHome, host, isNodeRunning) })
	}
	checks.Wait()
	return findings
}

func checkHost(ctx context.Context, cellHome home.Home, host hosts.Host, isNodeRunning bool) api.Finding {
	setupFix := fmt.Sprintf("Run `creatura setup %s`.", host.Name)
	plan, err := buildHostPlan(cellHome, host, setupOptions{keepsGoalSource: true})
	if err != nil {
		return newErrorFinding(host.Name, err.Error(), "Install creatura again. "+setupFix)
	}
	changes, err := host.PlanInstall(plan)
	if err != nil {
		return newErrorFinding(host.Name, err.Error(), "Correct the file. "+setupFix)
	}
	if _, isSetUp := host.ReadInstalledPlan(); !isSetUp {
		return newWarningFinding(host.Name, host.Title+" is not set up, so its sessions do not appear", setupFix)
	}
	if files := formatChangedFiles(changes); files != "" {
		detail := "a hook or the MCP server is missing or outdated, or names another binary or home, in " + files
		return newErrorFinding(host.Name, detail, setupFix)
	}
	workingDirectory, _ := os.Getwd() // Without it, there are no project settings.
	if problem, fix := host.FindHookProblem(ctx, workingDirectory); problem != "" {
		return newErrorFinding(host.Name, problem, fix)
	}
	detail := host.Title + " has the hooks and the MCP server"
	if !isNodeRunning {
		return newOKFinding(host.Name, detail)
	}
	ctx, cancel := context.WithTimeout(ctx, hookProbeTimeout)
	defer cancel()
	commandCount, problem, fix := host.ProbeHooks(ctx, plan, string(cellHome))
	if problem != "" {
		return newErrorFinding(host.Name, problem, fix)
	}
	commands := terminal.FormatCount(commandCount, "hook command", "hook commands")
	return newOKFinding(host.Name, detail+"; "+commands+" reached the node")
}

// checkBackup returns no finding unless the home has the owner's key.
func checkBackup(ctx context.Context, env *environment) []api.Finding {
	if owner, _ := env.home.LoadOwner(); owner == nil {
		return nil
	}
	const fix = "Run `creatura owner backup --out FILE`, and keep the file on another computer."
	backedUpHubs, backedUpAt := env.home.LoadLastBackup()
	if backedUpAt.IsZero() {
		const detail = "the owner's key has no backup, and without it no cell can be added or revoked"
		return []api.Finding{newWarningFinding("backup", detail, fix)}
	}
	ctx, cancel := context.WithTimeout(ctx, charterTimeout)
	defer cancel()
	passiveClient := env.newPassiveClient()
	defer passiveClient.Close()
	charter, _ := client.Call(ctx, passiveClient, api.GetCharter, api.None{}) // checkNode reports a failing node.
	for _, hub := range charter.Hubs {
		if !slices.Contains(backedUpHubs, hub) {
			const detail = "a hub was added since the owner's backup, which therefore lacks its address"
			return []api.Finding{newWarningFinding("backup", detail, fix)}
		}
	}
	return []api.Finding{newOKFinding("backup", "the owner's key was backed up "+terminal.FormatAgo(backedUpAt))}
}
