package cli

import (
	"context"
	"strings"

	"github.com/mdp/qrterminal/v3"
	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

func newWebCommand(env *environment) *cobra.Command {
	request := new(api.WebRequest)
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Serve a live web page of the fleet, and print its URL",
		Long: "The node serves the page on the loopback interface until you pass --stop. The URL contains a token:\n" +
			"until the node restarts, anyone who has it can pair a browser, and so read and post as you. A paired\n" +
			"browser needs no token, so its bookmarks keep working.",
		Example: formatExamples("creatura web", "creatura web --port 7420 --origin https://desk.example.net"),
		Args:    cobra.NoArgs,
		RunE:    env.bindOptions(runWeb, request),
	}
	flags := cmd.Flags()
	flags.IntVar(&request.Port, "port", 0, "the `port` to listen on (default: a free port, which is reused)")
	flags.StringVar(&request.Origin, "origin", "",
		"also serve behind your TLS proxy at this https `URL`, and pair a device; none turns that off")
	flags.BoolVar(&request.Pair, "pair", false, "print a QR code that pairs one more device at the origin")
	flags.BoolVar(&request.Stop, "stop", false, "stop serving, and unpair every device")

	revocation := new(api.DeviceRequest)
	cmd.AddCommand(
		&cobra.Command{Use: "devices", Short: "List the paired browsers", RunE: env.bind(runWebDevices)},
		&cobra.Command{
			Use:   "revoke ID",
			Short: "Unpair a browser",
			Args:  bindArgs(&revocation.ID),
			RunE:  env.bindOptions(runWebRevoke, revocation),
		})
	return cmd
}

func runWeb(ctx context.Context, env *environment, request *api.WebRequest) error {
	request.Pair = request.Pair || request.Origin != "" && request.Origin != api.NoOrigin
	return env.callAndPrint(ctx, api.ServeWeb, *request, func(address api.WebAddress) {
		switch {
		case request.Stop:
			env.out.PrintLine("The page is stopped, and its URL no longer works.")
		case request.Pair:
			printPairingURL(env, address)
		default:
			env.out.PrintLine("%s", address.URL)
		}
	})
}

func printPairingURL(env *environment, address api.WebAddress) {
	env.out.PrintLine("Your proxy must forward %s to http://127.0.0.1:%d.", address.Origin, address.Port)
	env.out.PrintLine("Scan this on the device, or open the address there. It works once, within %.0f minutes.",
		api.PairingTTL.Minutes())
	var qrCode strings.Builder
	qrterminal.GenerateHalfBlock(address.PairingURL, qrterminal.L, &qrCode)
	screen := env.out.WithoutWidthLimit()
	for line := range strings.Lines(qrCode.String()) {
		// The characters are the light modules, so a light theme would invert the code.
		screen.PrintStyledLine(terminal.WhiteOnBlack, "%s", strings.TrimSuffix(line, "\n"))
	}
	screen.PrintLine("%s", address.PairingURL)
}

func runWebDevices(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.ListDevices, api.None{}, func(devices []api.Device) {
		if len(devices) == 0 {
			env.out.PrintLine("No browser is paired. `creatura web` prints an address that pairs one.")
			return
		}
		table := &terminal.Table{Columns: []terminal.Column{
			{Title: "ID"}, {Title: "DEVICE"}, {Title: "ORIGIN"}, {Title: "PAIRED"}, {Title: "LAST SEEN"},
		}}
		for _, device := range devices {
			table.AddTextRow(device.ID, device.Name, device.Origin,
				terminal.FormatAgo(device.PairedAt), terminal.FormatAgo(device.LastSeenAt))
		}
		env.out.PrintTable(table)
	})
}

func runWebRevoke(ctx context.Context, env *environment, request *api.DeviceRequest) error {
	return env.callAndPrint(ctx, api.RevokeDevice, *request, func(device api.Device) {
		env.out.PrintLine("Unpaired %s (%s).", device.ID, device.Name)
	})
}
