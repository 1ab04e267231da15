package trustproto

import (
	"io"
	"time"

	"creatura/ledger"
	"creatura/ledger/id"
)

// disconnectDelay is how long the connection of a cell that has departed stays open, for the response that confirms it.
const disconnectDelay = time.Second

// DisconnectIfInactive closes conn, a connection of cell: at once if local has revoked that cell, and after
// disconnectDelay if the cell has departed. The connection of an active or unknown cell stays open.
func DisconnectIfInactive(local *ledger.Ledger, cell id.Cell, conn io.Closer) {
	switch member := local.Trust().Member(cell); {
	case member == nil || member.IsActive():
	case member.IsRevoked():
		_ = conn.Close()
	default:
		time.AfterFunc(disconnectDelay, func() {
			if !local.Trust().IsActive(cell) { // A reporter may have returned.
				_ = conn.Close()
			}
		})
	}
}
