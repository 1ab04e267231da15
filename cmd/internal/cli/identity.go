package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/hints"
	"creatura/cmd/internal/terminal"
	"creatura/node/api"
	"creatura/node/home"
)

type initOptions struct{ name string }

func newInitCommand(env *environment) *cobra.Command {
	opts := new(initOptions)
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Create a fleet, with this computer as its first cell",
		Long:  "The home will contain the owner's key. To add a computer to an existing fleet, use `creatura join`.",
		RunE:  env.bindOptions(runInit, opts),
	}
	addCellNameFlag(cmd, &opts.name)
	return cmd
}

func runInit(ctx context.Context, env *environment, opts *initOptions) error {
	isCreated, err := env.home.Init(ctx, opts.name)
	if err != nil {
		return err
	}
	self, err := env.home.DescribeCell()
	if err == nil && !isCreated {
		self, err = env.runner.Call(ctx, api.WhoAmI, api.None{}) // The cell may have been renamed.
	}
	if err != nil {
		return err
	}
	if !isCreated {
		if opts.name != "" && opts.name != self.Name {
			const format = "%s already contains the cell %q, which was left as it is; " +
				"`creatura cell rename` renames it, and another directory for --home creates another cell"
			return api.Errorf(api.Conflict, format, env.home, self.Name)
		}
		env.PrintNotice("%s already contains a cell, which was left as it is.", env.home)
	}
	return env.printResult(self, func() { printIdentity(env, self) })
}

func newRenameCommand(env *environment) *cobra.Command {
	var name string
	return &cobra.Command{
		Use:   "rename NAME",
		Short: "Give this cell another name",
		Args:  bindArgs(&name),
		RunE: env.bind(func(ctx context.Context, env *environment) error {
			return env.callAndPrint(ctx, api.RenameCell, api.RenameRequest{Name: name}, func(self api.Cell) {
				env.out.PrintLine("This cell is now named %s.", self.Name)
			})
		}),
	}
}

func newWhoAmICommand(env *environment) *cobra.Command {
	return &cobra.Command{Use: "whoami", Short: "Show this cell's identity", RunE: env.bind(runWhoAmI)}
}

func runWhoAmI(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.WhoAmI, api.None{}, func(self api.Cell) { printIdentity(env, self) })
}

func printIdentity(env *environment, self api.Cell) {
	vessel := self.Vessel.String()
	if self.HasRandomVesselID {
		vessel += " (random, stored in the home: this system has no hardware identifier)"
	}
	owner := self.Owner.String()
	if self.HasOwnerKey {
		owner += " (its key is in this home)"
	}
	env.out.PrintLine("name      %s", self.Name)
	if self.Role.IsRestricted() {
		env.out.PrintLine("role      %s", self.Role)
	}
	env.out.PrintLine("creatura  %s", self.Creatura)
	env.out.PrintLine("cell      %s", self.Cell)
	env.out.PrintLine("vessel    %s", vessel)
	env.out.PrintLine("owner     %s", owner)
	if self.OwnerFingerprint != "" {
		env.out.PrintLine("owner key %s", self.OwnerFingerprint)
	}
	env.out.PrintLine("home      %s", env.home)
	if self.IsOnOtherHardware {
		env.PrintWarning(fmt.Sprintf("Note: %s.", hints.FormatForCLI(home.ErrOtherHardware)))
	}
	switch {
	case self.IsRevoked:
		env.PrintWarning("The owner has revoked this cell.")
	case !self.IsActive():
		env.PrintWarning("This cell is no longer in the fleet.")
	case self.ReportedRevocation != "":
		env.PrintWarning(self.ReportedRevocation)
	}
}

func newCellListCommand(env *environment) *cobra.Command {
	request := new(api.CellsRequest)
	cmd := &cobra.Command{Use: "list", Short: "List the fleet's cells", RunE: env.bindOptions(runCellList, request)}
	cmd.Flags().BoolVar(&request.All, "all", false, "include those that have left, and past reporters and guests")
	return cmd
}

func runCellList(ctx context.Context, env *environment, request *api.CellsRequest) error {
	return env.callAndPrint(ctx, api.ListCells, *request, func(cells []api.Cell) {
		env.out.PrintTable(buildCellTable(cells))
	})
}

func buildCellTable(cells []api.Cell) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "NAME", MinWidth: 10},
		{Title: "CELL"},
		{Title: "ROLE"},
		{Title: "STATUS", MinWidth: 20},
		{Title: "ENTRIES"},
		{Title: "CREATURA", IsOptional: true},
		{Title: "VESSEL", IsOptional: true},
	}}
	for _, cell := range cells {
		table.AddRow(
			terminal.Field{Text: cmp.Or(cell.Name, "(name unknown)")},
			terminal.Field{Text: cell.Cell.Short()},
			terminal.Field{Text: formatRole(cell)},
			formatCellStatus(cell),
			terminal.Field{Text: fmt.Sprint(cell.EntryCount)},
			terminal.Field{Text: cell.Creatura.String(), Style: terminal.Faint},
			terminal.Field{Text: cell.Vessel.String(), Style: terminal.Faint},
		)
	}
	return table
}

func formatRole(cell api.Cell) string {
	if cell.IsEphemeral {
		return "ephemeral " + string(cell.Role)
	}
	return string(cell.Role)
}

func formatCellStatus(cell api.Cell) terminal.Field {
	switch {
	case cell.IsRevoked:
		return terminal.Field{Text: strings.TrimSuffix("revoked: "+cell.Reason, ": "), Style: terminal.Red}
	case cell.IsRetired:
		return terminal.Field{Text: "retired " + terminal.FormatAgo(cell.LeftAt), Style: terminal.Faint}
	case !cell.IsActive():
		return terminal.Field{Text: "left " + terminal.FormatAgo(cell.LeftAt), Style: terminal.Faint}
	case cell.IsSelf:
		return terminal.Field{Text: "this cell", Style: terminal.Bold}
	case cell.IsReachable:
		return terminal.Field{Text: "online", Style: terminal.Green}
	case cell.LastSeenAt.IsZero():
		return terminal.Field{Text: "unreachable", Style: terminal.Faint}
	}
	return terminal.Field{Text: "last seen " + terminal.FormatAgo(cell.LastSeenAt), Style: terminal.Faint}
}
