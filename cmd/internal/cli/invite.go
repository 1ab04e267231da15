package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/gossip"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/home"
)

const (
	defaultInviteTTL      = 15 * time.Minute
	defaultGuestInviteTTL = day
	defaultReusableTTL    = 90 * day
	defaultMaxUseCount    = 1000

	// A reporter that is retired by mistake returns, and a member does not.
	defaultReporterRetireTimeout = 10 * time.Minute
	defaultMemberRetireTimeout   = time.Hour
)

type inviteOptions struct {
	request                 api.InviteRequest
	role                    string
	isReusable, isEphemeral bool
}

func newInviteCommand(env *environment) *cobra.Command {
	opts := new(inviteOptions)
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print a command that adds a computer to the fleet",
		Long: "A plain invite adds one member, on the local network or through a hub, while this computer is online.\n" +
			"A reusable or ephemeral one works through any member, and adds reporters, which read nothing.\n" +
			"Anyone who has an invite can join, so send it privately.",
		Example: formatExamples(
			"creatura invite                           # another computer of yours",
			"creatura invite --reusable --ephemeral    # CI jobs and containers",
			"creatura invite --guest design --write    # someone else, in the memory design only",
		),
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return runParent(cmd, args)
			}
			if cmd.Flags().Changed("max-uses") && opts.request.MaxUseCount == 0 {
				return api.Errorf(api.Usage, "--max-uses must be at least 1")
			}
			return env.bindOptions(runInvite, opts)(cmd, args)
		},
		SuggestionsMinimumDistance: 2,
	}
	flags := cmd.Flags()
	flags.Var(durationValue{&opts.request.TTL}, "ttl",
		"how long the invite is valid (default: 15m; 1d for a guest; 90d if reusable)")
	flags.BoolVar(&opts.isReusable, "reusable", false, "let many computers join with one token")
	flags.IntVar(&opts.request.MaxUseCount, "max-uses", 0,
		fmt.Sprintf("the `number` of computers that may use a reusable invite (default %d)", defaultMaxUseCount))
	flags.BoolVar(&opts.isEphemeral, "ephemeral", false, "retire each of the cells once it has vanished")
	flags.Var(durationValue{&opts.request.RetireTimeout}, "retire-after",
		"how long an ephemeral cell may be offline (default: 10m; 1h for a member)")
	flags.StringVar(&opts.role, "role", "", "member or reporter (default: reporter if reusable or ephemeral)")
	flags.StringVar(&opts.request.GuestMemory, "guest", "", "let someone outside the fleet into this `memory` only")
	flags.BoolVar(&opts.request.CanWrite, "write", false, "let the guest write too")
	flags.StringVar(&opts.request.Creatura, "creatura", "",
		"add the new cell to an existing creatura, given by its `id` or by one of its cells")
	cmd.AddCommand(newInviteListCommand(env), newInviteRevokeCommand(env))
	return cmd
}

func (o *inviteOptions) validate() error {
	isGuest := o.request.GuestMemory != ""
	switch {
	case o.role != "" && o.role != string(identity.RoleMember) && o.role != string(identity.RoleReporter):
		return api.Errorf(
			api.Usage,
			"invalid --role %.40q: must be member or reporter; for a guest use --guest MEMORY",
			o.role,
		)
	case isGuest && (o.role != "" || o.isReusable || o.isEphemeral):
		return api.Errorf(api.Usage, "--guest invites one person, so omit --role, --reusable and --ephemeral")
	case o.request.CanWrite && !isGuest:
		return api.Errorf(api.Usage, "--write needs --guest MEMORY")
	case o.request.MaxUseCount != 0 && !o.isReusable:
		return api.Errorf(api.Usage, "--max-uses needs --reusable")
	case o.request.RetireTimeout != 0 && !o.isEphemeral:
		return api.Errorf(api.Usage, "--retire-after needs --ephemeral")
	}
	return nil
}

// buildRequest applies the defaults.
func (o *inviteOptions) buildRequest() api.InviteRequest {
	request := o.request
	ttl, maxUseCount := defaultInviteTTL, 1
	switch {
	case request.GuestMemory != "":
		request.Role, ttl = identity.RoleGuest, defaultGuestInviteTTL
	case o.isReusable || o.isEphemeral || o.role == string(identity.RoleReporter):
		request.Role = cmp.Or(identity.Role(o.role), identity.RoleReporter)
	}
	if o.isReusable {
		ttl, maxUseCount = defaultReusableTTL, defaultMaxUseCount
	}
	request.TTL = cmp.Or(request.TTL, ttl)
	request.MaxUseCount = cmp.Or(request.MaxUseCount, maxUseCount)
	if o.isEphemeral && request.Role == identity.RoleMember {
		request.RetireTimeout = cmp.Or(request.RetireTimeout, defaultMemberRetireTimeout)
	} else if o.isEphemeral {
		request.RetireTimeout = cmp.Or(request.RetireTimeout, defaultReporterRetireTimeout)
	}
	return request
}

func runInvite(ctx context.Context, env *environment, opts *inviteOptions) error {
	if err := opts.validate(); err != nil {
		return err
	}
	request := opts.buildRequest()
	return env.callAndPrint(ctx, api.CreateInvite, request, func(invitation api.Invitation) {
		scope := "on this network"
		if invitation.HubCount > 0 {
			scope = "anywhere"
		}
		expiry := invitation.ExpiresAt.Local().Format("15:04 on Jan 2")
		switch {
		case opts.isReusable:
			printReusableInvite(env, invitation, scope)
			return
		case request.Role == identity.RoleGuest:
			const format = "Have the guest run this, %s, before %s, while this computer is online. " +
				"They can then read all of %s, its history included:"
			env.PrintNotice(format, scope, expiry, invitation.Memory)
		default:
			env.PrintNotice("Run this on one other computer, %s, before %s:", scope, expiry)
		}
		env.out.PrintLine("creatura join %s", invitation.Token)
	})
}

// printReusableInvite writes only the token to stdout, so that it can be piped into a secret store.
func printReusableInvite(env *environment, invitation api.Invitation, scope string) {
	const format = "Invite %s admits up to %d %ss, %s, until %s. Store this token as the secret %s; `creatura up` then joins:"
	env.PrintNotice(format, invitation.ID.Short(), invitation.MaxUseCount, invitation.Role, scope,
		invitation.ExpiresAt.Local().Format("Jan 2 2006, 15:04"), home.InviteVariable)
	env.out.PrintLine("%s", invitation.Token)
	if invitation.Role == identity.RoleMember {
		env.PrintWarning("Anyone who gets this token can read everything that the fleet shares.")
	}
	if invitation.InformedCount == 0 {
		env.PrintNotice(
			"No other member has the invite yet, so until one has synced it works only while this computer is online.",
		)
	}
}

func newInviteListCommand(env *environment) *cobra.Command {
	request := new(api.InvitesRequest)
	cmd := &cobra.Command{Use: "list", Short: "List the open invites", RunE: env.bindOptions(runInviteList, request)}
	cmd.Flags().BoolVar(&request.All, "all", false, "include those that are used up, expired or revoked")
	return cmd
}

func runInviteList(ctx context.Context, env *environment, request *api.InvitesRequest) error {
	return env.callAndPrint(ctx, api.ListInvites, *request, func(invites []api.Invite) {
		if len(invites) == 0 {
			env.out.PrintLine("No invite is open.")
			return
		}
		table := &terminal.Table{Columns: []terminal.Column{
			{Title: "ID"}, {Title: "ADMITS", MinWidth: 10}, {Title: "STATE"}, {Title: "USES"}, {Title: "EXPIRES"},
		}}
		for _, invite := range invites {
			admits := string(invite.Role)
			if invite.IsEphemeral {
				admits = "ephemeral " + admits
			} else if invite.Memory != "" {
				admits += " in " + invite.Memory
			}
			table.AddRow(
				terminal.Field{Text: invite.ID.Short()},
				terminal.Field{Text: admits},
				terminal.Field{Text: string(invite.State)},
				terminal.Field{Text: fmt.Sprintf("%d of %d", invite.UseCount, invite.MaxUseCount)},
				terminal.Field{Text: invite.ExpiresAt.Local().Format("2006-01-02 15:04")},
			)
		}
		env.out.PrintTable(table)
	})
}

func newInviteRevokeCommand(env *environment) *cobra.Command {
	request := new(api.RevokeInviteRequest)
	cmd := &cobra.Command{
		Use:   "revoke ID|TOKEN",
		Short: "End an invite, so that its token admits no further cell",
		Args:  bindArgs(&request.ID),
		RunE:  env.bindOptions(runInviteRevoke, request),
	}
	cmd.Flags().BoolVar(&request.RevokesCells, "cells", false, "also revoke the active cells that joined with it")
	return cmd
}

func runInviteRevoke(ctx context.Context, env *environment, request *api.RevokeInviteRequest) error {
	if token, err := gossip.ParseToken(request.ID); err == nil {
		request.ID = token.GetTerms().ID.String()
	}
	return env.callAndPrint(ctx, api.RevokeInvite, *request, func(revoked api.RevokedInvite) {
		env.out.PrintLine("Revoked invite %s.", revoked.ID.Short())
		if len(revoked.Cells) == 0 {
			return
		}
		var names []string
		for _, cell := range revoked.Cells {
			names = append(names, cmp.Or(cell.Name, cell.Cell.Short()))
		}
		if request.RevokesCells {
			env.out.PrintLine("Revoked the cells that had joined with it: %s.", strings.Join(names, ", "))
			return
		}
		env.out.PrintLine(
			"These joined with it, and stay unless you repeat this with --cells: %s.",
			strings.Join(names, ", "),
		)
	})
}
