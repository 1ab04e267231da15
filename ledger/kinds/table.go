package kinds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"creatura/ledger/channels"
	"creatura/ledger/codec"
	"creatura/ledger/control"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/notes"
	"creatura/ledger/reservations"
	"creatura/ledger/turns"
	"creatura/ledger/work"
)

// table is indexed by kind.
var table = [entry.KindLimit]*definition{
	entry.KindHello: define(row[work.Hello]{
		name:           "hello",
		restrictedRole: identity.RoleReporter,
		fold:           newWorkFold((*work.View).FoldHello),
		summarize: func(hello *work.Hello) string {
			return fmt.Sprintf("%s, on %s/%s", hello.Name, hello.Hardware.OS, hello.Hardware.Arch)
		},
	}),
	entry.KindClaim: define(row[work.Claim]{
		name:           "claim",
		restrictedRole: identity.RoleReporter,
		fold:           newWorkFold((*work.View).FoldClaim),
		summarize:      func(claim *work.Claim) string { return claim.Goal },
		searchText:     func(claim *work.Claim) string { return appendBranch(claim.Goal, claim.Branch) },
	}),
	entry.KindGoal: define(row[work.Goal]{
		name:           "goal",
		restrictedRole: identity.RoleReporter,
		fold:           newWorkFold((*work.View).FoldGoal),
		summarize:      func(goal *work.Goal) string { return goal.Text },
		searchText:     func(goal *work.Goal) string { return goal.Text },
	}),
	entry.KindProgress: define(row[work.Progress]{
		name:           "progress",
		restrictedRole: identity.RoleReporter,
		fold:           newWorkFold((*work.View).FoldProgress),
		summarize:      summarizeProgress,
		searchText:     func(progress *work.Progress) string { return progress.Row },
		partialTarget:  func(progress *work.Progress) any { return &partialProgress{Progress: progress} },
	}),
	entry.KindUsage: define(row[turns.Usage]{
		name:           "usage",
		restrictedRole: identity.RoleReporter,
		fold: func(views Views, opened *entry.Opened, usage *turns.Usage) {
			turns.NewView(views.Txn).FoldUsage(opened, usage)
		},
		summarize: summarizeUsage,
	}),
	entry.KindOutput: define(row[turns.Output]{
		name:           "output",
		restrictedRole: identity.RoleReporter,
		fold: func(views Views, opened *entry.Opened, output *turns.Output) {
			turns.NewView(views.Txn).FoldOutput(opened, output)
		},
		summarize:  func(output *turns.Output) string { return strings.ReplaceAll(output.FormatText(), "\n", "; ") },
		searchText: func(output *turns.Output) string { return appendBranch(output.FormatText(), output.Branch) },
	}),
	entry.KindControlKey: define(row[control.Key]{
		name: "controlkey",
		fold: func(views Views, opened *entry.Opened, key *control.Key) {
			control.NewView(views.Txn).FoldKey(opened, key)
		},
		summarize: func(*control.Key) string { return "an encrypted control key" },
	}),
	entry.KindAnswer: define(row[control.Answer]{
		name:         "answer",
		isStructural: true,
		summarize: func(answer *control.Answer) string {
			return fmt.Sprintf("%s %s, from %s", answer.Decision, answer.ToolName, answer.From.Short())
		},
	}),
	entry.KindDismissal: define(row[control.Dismissal]{
		name:         "dismissal",
		isStructural: true,
		fold: func(views Views, _ *entry.Opened, dismissal *control.Dismissal) {
			control.NewView(views.Txn).FoldDismissal(dismissal)
		},
		summarize: func(dismissal *control.Dismissal) string { return fmt.Sprint("items: ", len(dismissal.ItemKeys)) },
	}),
	entry.KindHandOff: define(row[work.HandOff]{
		name:           "handoff",
		restrictedRole: identity.RoleReporter,
		fold:           foldStep,
		summarize:      func(handOff *work.HandOff) string { return handOff.Reason },
		searchText:     func(handOff *work.HandOff) string { return handOff.Reason },
	}),
	entry.KindRelease: define(row[work.Release]{
		name:           "release",
		restrictedRole: identity.RoleReporter,
		fold:           foldStep,
		summarize:      func(release *work.Release) string { return release.Evidence },
		searchText:     func(release *work.Release) string { return release.Evidence },
	}),
	entry.KindHeartbeat: define(row[work.Heartbeat]{
		name:           "heartbeat",
		restrictedRole: identity.RoleReporter,
		summarize:      func(heartbeat *work.Heartbeat) string { return fmt.Sprint("workers: ", heartbeat.WorkerCount) },
	}),
	entry.KindArtifact: define(row[work.Artifact]{
		name:      "artifact",
		fold:      newWorkFold((*work.View).FoldArtifact),
		summarize: summarizeArtifact,
	}),
	entry.KindWarning: define(row[work.Warning]{
		name:       "warning",
		fold:       newWorkFold((*work.View).FoldWarning),
		summarize:  func(warning *work.Warning) string { return warning.Text },
		searchText: func(warning *work.Warning) string { return warning.Text },
	}),
	entry.KindResume: define(row[work.Resume]{
		name:           "resume",
		restrictedRole: identity.RoleReporter,
		fold:           foldStep,
		summarize: func(resume *work.Resume) string {
			if resume.Directory == "" {
				return "resumed"
			}
			return "resumed in " + resume.Directory
		},
	}),
	entry.KindHub: define(row[work.Hub]{
		name:         "hub",
		isStructural: true,
		fold:         newWorkFold((*work.View).FoldHub),
		summarize: func(hub *work.Hub) string {
			if hub.IsRemoved {
				return "removed " + hub.Addr
			}
			return "added " + hub.Addr
		},
	}),
	entry.KindRevocationReason: define(row[work.RevocationReason]{
		name: "farewell",
		fold: newWorkFold((*work.View).FoldRevocationReason),
		summarize: func(revocation *work.RevocationReason) string {
			return fmt.Sprintf("revoked %s: %s", revocation.Cell.Short(), revocation.Reason)
		},
	}),
	entry.KindMemory: define(row[memory.CreateMemory]{
		name:         "memory",
		isStructural: true,
		fold:         foldMembership,
		summarize:    func(creation *memory.CreateMemory) string { return "class " + string(creation.Class) },
	}),
	entry.KindShare: define(row[memory.Share]{
		name:         "share",
		isStructural: true,
		fold:         foldMembership,
		summarize: func(share *memory.Share) string {
			return fmt.Sprintf("admitted %s to %s", share.Cell.Short(), share.Memory.Short())
		},
	}),
	entry.KindUnshare: define(row[memory.Unshare]{
		name:         "unshare",
		isStructural: true,
		fold:         foldMembership,
		summarize: func(unshare *memory.Unshare) string {
			return fmt.Sprintf("removed %s from %s", unshare.Cell.Short(), unshare.Memory.Short())
		},
	}),
	entry.KindTitle: define(row[memory.Title]{
		name: "title",
		fold: func(views Views, opened *entry.Opened, title *memory.Title) {
			memory.FoldTitle(views.Txn, views.Access, opened, title)
		},
		summarize: func(title *memory.Title) string { return title.Name },
	}),
	entry.KindNote: define(row[notes.Note]{
		name:           "note",
		restrictedRole: identity.RoleGuest,
		fold: func(views Views, opened *entry.Opened, note *notes.Note) {
			notes.NewView(views.Txn).Fold(opened, note)
		},
		summarize: func(note *notes.Note) string {
			return fmt.Sprintf("%s: %s", note.Address, cmp.Or(note.Text, "(removed)"))
		},
		searchText: func(note *notes.Note) string { return string(note.Address) + ": " + note.Text },
	}),
	entry.KindChannel: define(row[channels.ChannelChange]{
		name:           "channel",
		restrictedRole: identity.RoleGuest,
		isStructural:   true,
		fold:           foldChannelEntry,
		summarize: func(change *channels.ChannelChange) string {
			if change.Deleted {
				return "deleted " + string(change.Address)
			}
			return "created " + string(change.Address)
		},
	}),
	entry.KindMessage: define(row[channels.Message]{
		name:           "message",
		restrictedRole: identity.RoleGuest,
		fold:           foldMessage,
		summarize:      func(message *channels.Message) string { return string(message.Address) + ": " + message.Text },
		searchText:     func(message *channels.Message) string { return message.Text },
	}),
	entry.KindReadMarker: define(row[channels.ReadMarker]{
		name:           "mark",
		restrictedRole: identity.RoleGuest,
		isStructural:   true,
		fold:           foldChannelEntry,
		summarize:      func(marker *channels.ReadMarker) string { return "read " + string(marker.Address) },
	}),
	entry.KindRow: define(row[channels.Row]{
		name: "row",
		fold: foldChannelEntry,
		summarize: func(registerRow *channels.Row) string {
			role := cmp.Or(registerRow.Role, "(removed)")
			return fmt.Sprintf("%s/%s: %s", registerRow.HostName, registerRow.Address, role)
		},
	}),
	entry.KindLink: define(row[channels.Link]{
		name:         "link",
		isStructural: true,
		fold:         foldChannelEntry,
		summarize: func(link *channels.Link) string {
			return fmt.Sprintf("%s: %s %s", link.Address, cmp.Or(link.Provider, "(ended)"), link.Destination)
		},
	}),
	entry.KindTask: define(row[work.Task]{
		name:       "task",
		fold:       newWorkFold((*work.View).FoldTask),
		summarize:  func(task *work.Task) string { return task.Goal },
		searchText: func(task *work.Task) string { return task.Goal },
	}),
	entry.KindDecline: define(row[work.Decline]{
		name:       "decline",
		fold:       newWorkFold((*work.View).FoldDecline),
		summarize:  func(decline *work.Decline) string { return decline.Task.Short() + " " + decline.Reason },
		searchText: func(decline *work.Decline) string { return decline.Reason },
	}),
	entry.KindWithdraw: define(row[work.Withdraw]{
		name:       "withdraw",
		fold:       newWorkFold((*work.View).FoldWithdraw),
		summarize:  func(withdraw *work.Withdraw) string { return withdraw.Task.Short() + " " + withdraw.Reason },
		searchText: func(withdraw *work.Withdraw) string { return withdraw.Reason },
	}),
	entry.KindTaskChange: define(row[work.TaskChange]{
		name:         "taskchange",
		isStructural: true,
		fold:         newWorkFold((*work.View).FoldTaskChange),
		summarize: func(change *work.TaskChange) string {
			if change.Epoch > 0 {
				return "reassigned " + change.Task.Short()
			}
			return "unblocked " + change.Task.Short()
		},
	}),
	entry.KindRunOffer: define(row[work.RunOffer]{
		name: "runoffer",
		fold: newWorkFold((*work.View).FoldRunOffer),
		summarize: func(offer *work.RunOffer) string {
			return "accepts runs in " + cmp.Or(strings.Join(offer.Repos, ", "), "no repository")
		},
	}),
	entry.KindRunStatus: define(row[work.RunStatus]{
		name: "run",
		fold: newWorkFold((*work.View).FoldRunStatus),
		summarize: func(status *work.RunStatus) string {
			return strings.TrimSpace(fmt.Sprint(status.Task.Short(), " ", status.Stage, " ", status.Reason))
		},
		searchText: func(status *work.RunStatus) string { return strings.TrimSpace(status.Reason + "\n" + status.Answer) },
	}),
	entry.KindReserve: define(row[reservations.Reserve]{
		name:      "reserve",
		fold:      foldReservation,
		summarize: func(reserve *reservations.Reserve) string { return reserve.Glob + " in " + reserve.Repo },
	}),
	entry.KindUnreserve: define(row[reservations.Unreserve]{
		name:         "free",
		isStructural: true,
		fold:         foldReservation,
		summarize:    summarizeUnreserve,
	}),
	entry.KindAdmission: define(row[work.Admission]{
		name: "admission",
		fold: newWorkFold((*work.View).FoldAdmission),
		summarize: func(admission *work.Admission) string {
			return fmt.Sprintf("endorsed %s as %s", admission.Cell.Short(), admission.Name)
		},
	}),
	entry.KindRepository: define(row[work.Repository]{
		name: "repository",
		fold: newWorkFold((*work.View).FoldRepository),
		summarize: func(repository *work.Repository) string {
			return fmt.Sprintf("%s starts at commit %.10s", repository.Name, repository.RootCommit)
		},
	}),
	// Package ledger folds this kind itself, before it authorizes any entry of the memory.
	entry.KindMembershipCopy: define(row[memory.MembershipCopy]{
		name:         "members",
		isStructural: true,
		summarize:    func(*memory.MembershipCopy) string { return "a memory's members, for its guests" },
	}),
	entry.KindMemoryFile: define(row[work.MemoryFile]{
		name:           "attachment",
		restrictedRole: identity.RoleGuest,
		fold: func(views Views, opened *entry.Opened, file *work.MemoryFile) {
			views.Work.FoldMemoryFile(opened, file, views.IsGuest)
		},
		summarize: func(file *work.MemoryFile) string {
			if file.Original != nil {
				return "gave guests " + file.Original.Hash.Short()
			}
			return summarizeArtifact(&file.Artifact)
		},
	}),
}

// partialProgress skips the tool and token counts, which make up most of a ledger.
type partialProgress struct {
	*work.Progress
	Tools  codec.Skipped `cbor:"8,keyasint"`
	Tokens codec.Skipped `cbor:"9,keyasint"`
}

// newWorkFold adapts a Fold method of work.View.
func newWorkFold[T any](method func(*work.View, *entry.Opened, *T)) func(Views, *entry.Opened, *T) {
	return func(views Views, opened *entry.Opened, content *T) { method(views.Work, opened, content) }
}

func foldStep[C work.Stepper](views Views, opened *entry.Opened, content C) {
	views.Work.FoldStep(opened, content)
}

func foldMembership[T any](views Views, opened *entry.Opened, _ *T) {
	memoryID := memory.FoldMembership(views.Txn, opened)
	delete(views.AccessCache, memoryID)
}

func foldChannelEntry[T any](views Views, opened *entry.Opened, _ *T) {
	views.Channels.Fold(views.Access, opened, views.IsRefolding)
}

func foldMessage(views Views, opened *entry.Opened, message *channels.Message) {
	foldChannelEntry(views, opened, message)
	if message.File != (id.Hash{}) {
		views.Work.FoldAttachment(opened, message.File)
	}
}

func summarizeArtifact(artifact *work.Artifact) string {
	if artifact.Extends != nil {
		return "added recipients to " + artifact.Extends.Short()
	}
	return "a file of " + humanize.IBytes(work.ComputePlaintextBytes(artifact.BlobBytes))
}

func foldReservation[T any](views Views, opened *entry.Opened, _ *T) {
	reservations.Fold(views.Txn, opened)
}

// appendBranch makes text searchable by branch.
func appendBranch(text, branch string) string {
	if strings.Contains(text, branch) {
		return text
	}
	return text + "\n(" + branch + ")"
}

func summarizeUsage(usage *turns.Usage) string {
	var tokenCount uint64
	for _, sample := range usage.Samples {
		tokenCount += sample.Counts.SumTokens()
	}
	return fmt.Sprintf("%s %s: %d tokens", usage.Tool, work.ShortenSession(usage.ID), tokenCount)
}

func summarizeProgress(progress *work.Progress) string {
	parts := []string{progress.Row}
	for _, tool := range slices.Sorted(maps.Keys(progress.Tools)) {
		parts = append(parts, fmt.Sprintf("%s×%d", tool, progress.Tools[tool]))
	}
	if progress.TurnCount > 0 {
		parts = append(parts, fmt.Sprintf("[turns: %d]", progress.TurnCount))
	}
	if progress.IsBlocked {
		parts = append(parts, "[blocked]")
	}
	if progress.IsEscalated {
		parts = append(parts, "[escalated]")
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

func summarizeUnreserve(unreserve *reservations.Unreserve) string {
	const maxIDCount = 8
	var shortIDs []string
	for _, reservationID := range unreserve.Reservations[:min(len(unreserve.Reservations), maxIDCount)] {
		shortIDs = append(shortIDs, reservationID.Short())
	}
	if len(unreserve.Reservations) > maxIDCount {
		shortIDs = append(shortIDs, "…")
	}
	return strings.Join(shortIDs, ", ")
}
