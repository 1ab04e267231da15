package diagnostics

import (
	"errors"
	"fmt"
	"time"

	"creatura/ledger"
	"creatura/ledger/identity"
	"creatura/node/home"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/roster"
	"creatura/node/internal/trust"
)

// maxClockOffset is well within the five minutes that a hub allows.
const maxClockOffset = time.Minute

func (s *Service) checkSigning(r *report) {
	name, _ := s.DB.Read(func(snapshot *ledger.Snapshot) (string, error) { return s.Roster.GetOwnName(snapshot), nil })
	err := s.DB.CheckCanSign()
	switch revocation := network.FindReportedRevocation(s.Network); {
	case err == nil && revocation != nil:
		r.addError("cell", revocation.Detail, revocation.Fix)
	case err == nil:
		r.addDefaultOK("cell", fmt.Sprintf("%s is a %s", name, s.DB.Role()))
	case errors.Is(err, home.ErrOtherHardware):
		r.addError("cell", "this home was made on another computer, and cannot sign here",
			"Join again: `creatura invite --creatura NAME` on the owner's computer.")
	case errors.Is(err, ledger.ErrRecovering):
		r.addError("cell", "its own last entries were lost with its store, so it writes nothing yet",
			"Bring the other cells online, or run `creatura cell recover`.")
	case errors.Is(err, ledger.ErrDeparted) && isRetiredReporter(s.DB.Trust().Member(s.DB.Self())):
		r.addError("cell", "this cell was retired while it was offline, and its invite has ended, so it cannot return",
			"Join again with a new invite.")
	case errors.Is(err, ledger.ErrDeparted):
		r.addError("cell", "this cell is no longer in the fleet", "Join again with an invite.")
	default:
		r.addError("cell", "the owner has revoked this cell", "Join again with a new invite. "+
			"If a stolen owner key did that, and has been replaced, run `creatura owner accept FINGERPRINT` instead.")
	}
}

func isRetiredReporter(member *identity.Member) bool {
	return member.Role == identity.RoleReporter && !member.HasLeft
}

func (s *Service) checkForksAndClocks(r *report, snapshot *ledger.Snapshot) {
	for _, cell := range snapshot.Trust().ActiveCells() {
		name := lookup.GetCellName(snapshot, cell)
		if roster.HasRecentFork(snapshot, cell) {
			const fixFormat = "After a restored backup, nothing. " +
				"If the home was copied, give one copy a cell of its own. Otherwise `creatura cell revoke --cell %s`."
			detail := fmt.Sprintf("the log of %s has forked; no work is lost", name)
			r.addWarning("forks", detail, fmt.Sprintf(fixFormat, cell.Short()))
		}
		if offset := s.Roster.GetPresence(snapshot, cell).ClockOffset(); offset.Abs() > maxClockOffset {
			detail := fmt.Sprintf("the clock of %s differs from this one by %v", name, offset.Round(time.Second))
			fix := "Turn on network time where it is wrong; a hub rejects a clock that is 5 minutes off."
			r.addWarning("clock", detail, fix)
		}
	}
	for newest := range snapshot.ScanEntries(s.DB.Self(), true) {
		if offset := time.Until(newest.Time.Std()); offset > maxClockOffset {
			detail := fmt.Sprintf("this cell's last entry is dated %v in the future", offset.Round(time.Second))
			r.addWarning("clock", detail, "Turn on network time; this clock is wrong, or was.")
		}
		break
	}
	r.addDefaultOK("forks", "no log has forked recently")
	r.addDefaultOK("clock", "it matches the clocks of the connected cells")
}

func (s *Service) checkRestore(r *report, snapshot *ledger.Snapshot) {
	if description, isRecent := s.Backup.DescribeRestore(snapshot); isRecent {
		r.addWarning("restore", description, trust.RestoreAdvice)
	}
	if err := s.Backup.Save(); err != nil {
		r.addWarning("restore", "revocations cannot be saved outside the home: "+err.Error(),
			"Make that directory writable, or restoring the home from a backup can undo a revocation.")
	}
}

func (s *Service) checkMembers(r *report, snapshot *ledger.Snapshot) {
	var unjoined []string
	for _, cell := range snapshot.Trust().ActiveMembers() {
		if cell != s.DB.Self() && s.DB.Role() != identity.RoleReporter && snapshot.GetLogStatus(cell).EntryCount == 0 {
			unjoined = append(unjoined, lookup.FormatCell(snapshot, cell))
		}
	}
	if len(unjoined) > 0 {
		r.addWarning("members", "endorsed, but has no entries: "+lookup.FormatStrings(unjoined),
			"Finish the join on that computer or, if it failed, run `creatura cell revoke`.")
	}
}

func checkKeys(r *report, snapshot *ledger.Snapshot) {
	if !snapshot.Trust().IsActive(snapshot.Self()) {
		return // No cell sends it keys.
	}
	missing := snapshot.ListMissingKeys(nil)
	if missing.WaitingCount > 0 {
		r.addWarning(
			"keys",
			fmt.Sprintf("entries that are waiting for their key: %d", missing.WaitingCount),
			"Bring the other members online, and the guests of a memory with a new steward; any that has the key sends it.",
		)
	}
	if missing.LostCount > 0 {
		const format = "no entry waits for a key; %d are unreadable, because no cell in the fleet has their key"
		r.addDefaultOK("keys", fmt.Sprintf(format, missing.LostCount))
	}
	r.addDefaultOK("keys", "no entry waits for a key")
}
