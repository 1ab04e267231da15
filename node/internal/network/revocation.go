package network

import (
	"fmt"

	"creatura/node/internal/lookup"
)

// FindReportedRevocation returns nil unless a peer has rejected this cell with a revocation that it cannot verify.
func FindReportedRevocation(peers Peers) *Problem {
	names := peers.ListRevocationReporters()
	if len(names) == 0 {
		return nil
	}
	const format = "according to %s, a new owner key has revoked this cell, so the cells and hubs that have that key reject it"
	return &Problem{
		Detail: fmt.Sprintf(format, lookup.FormatStrings(names)),
		Fix: "If the owner replaced the key, ask for a new invite and run `creatura join`. " +
			"If someone else did, run `creatura owner rotate` on a member.",
	}
}
