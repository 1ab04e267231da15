package diagnostics

import (
	"fmt"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/node/internal/lookup"
	"creatura/node/internal/refs"
	"creatura/node/internal/trust"
)

// checkOwnerCell reports a fleet in which no cell can be endorsed or revoked.
func (s *Service) checkOwnerCell(r *report, snapshot *ledger.Snapshot) {
	if s.Roster.Self.HasOwnerKey || !snapshot.Trust().IsActiveMember(s.DB.Self()) {
		return
	}
	if formerCells := trust.ListFormerOwnerCells(snapshot); len(formerCells) > 0 {
		const format = "no member is known to have the owner's key, so no cell can be endorsed or revoked; " +
			"it was on %s, which left or was revoked"
		r.addWarning(
			"owner",
			fmt.Sprintf(format, formatCells(snapshot, formerCells)),
			"On one member, run `creatura owner restore FILE` with the backup or, without one, `creatura owner rotate`.",
		)
	}
}

// checkStewards reports, on the owner's cell, the memories that are in use and whose members nobody can change.
func (s *Service) checkStewards(r *report, snapshot *ledger.Snapshot) {
	if !s.Roster.Self.HasOwnerKey {
		return
	}
	var memories []string
	for _, access := range snapshot.ListMemories() {
		hasSteward := !access.IsFleet() && access.Class != memory.ClassPrivate
		if hasSteward && !snapshot.Trust().IsActive(access.Steward) && len(access.ListMembers()) > 0 {
			memories = append(memories, refs.GetMemoryName(snapshot, access))
		}
	}
	if len(memories) > 0 {
		r.addWarning("memories", "the steward has left or is revoked: "+lookup.FormatStrings(memories),
			"For each, run `creatura memory steward MEMORY --to CELL`.")
	}
}

func checkGuests(r *report, snapshot *ledger.Snapshot, unconfirmed []id.Cell) {
	if len(unconfirmed) > 0 {
		const fixFormat = "Have each run `creatura owner accept %s`, and stay online with this computer for a minute."
		r.addWarning("owner", "guests that have not confirmed the new owner key: "+formatCells(snapshot, unconfirmed),
			fmt.Sprintf(fixFormat, snapshot.Trust().OwnerKeys().Fingerprint()))
	}
}

func formatCells(snapshot *ledger.Snapshot, cells []id.Cell) string {
	var names []string
	for _, cell := range cells {
		names = append(names, lookup.FormatCell(snapshot, cell))
	}
	return lookup.FormatStrings(names)
}
