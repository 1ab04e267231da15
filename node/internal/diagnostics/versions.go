package diagnostics

import (
	"fmt"

	"creatura/ledger"
	"creatura/node/internal/lookup"
)

// checkOwnerKeys names the online members and hubs that store only the base records and logs of this cell's ledger.
func (s *Service) checkOwnerKeys(r *report, snapshot *ledger.Snapshot) {
	ownerKeys := snapshot.Trust().OwnerKeys()
	var outdated, differing []string
	classify := func(name string, ownerTag []byte) {
		if len(ownerTag) == 0 {
			outdated = append(outdated, name)
		} else if !ledger.SharesOwner(ownerKeys, ownerTag) {
			differing = append(differing, name)
		}
	}
	for _, status := range s.Network.ListPeers() {
		if status.IsHub && status.OwnerTag != nil {
			classify(fmt.Sprintf("hub %.12s", status.PeerID), status.OwnerTag)
		}
	}
	for _, cell := range snapshot.Trust().ActiveCells() {
		if status := s.Network.GetPresence(cell); status.IsLive && cell != s.DB.Self() {
			classify(lookup.GetCellName(snapshot, cell), status.OwnerTag)
		}
	}
	summary := snapshot.Summary()
	if len(outdated) > 0 && summary.Digest != summary.BaseDigest {
		const format = "creatura 0.1.0 runs on %s, which sees no reporter, guest, departure or new owner key"
		r.addWarning("versions", fmt.Sprintf(format, lookup.FormatStrings(outdated)), "Upgrade creatura there.")
	}
	if len(differing) > 0 {
		const fix = "On the computer where `creatura owner rotate` ran last, `creatura cell whoami` shows the fingerprint. " +
			"Run `creatura owner accept` with it on the others, and give each hub the output of `creatura cell owner-key`."
		r.addWarning("owner", "another owner key is trusted by "+lookup.FormatStrings(differing), fix)
	}
	if missingCount := len(snapshot.ListMissingBodies()); missingCount > 0 {
		r.addWarning(
			"owner",
			fmt.Sprintf("entries that a replaced owner key erased, and no peer has restored: %d", missingCount),
			"Bring the other members online. If none has them, confirm each with `creatura cell redact`.",
		)
	}
}
