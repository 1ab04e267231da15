package relay

import (
	"errors"
	"time"

	"creatura/ledger"
	"creatura/ledger/identity"
)

const (
	cleanupInterval  = 5 * time.Second
	checksumInterval = 24 * time.Hour
	// Files are checked for expiry four times in each retention period, within these bounds.
	minFileExpiryInterval = time.Second
	maxFileExpiryInterval = 10 * time.Minute
)

// maintenanceLoop applies the new trust records of fleet, and runs its periodic jobs. It returns nil when the hub
// closes, or an error that wraps ledger.ErrReopenRequired.
func (h *Hub) maintenanceLoop(fleet *fleet) error {
	cleanupTicks := time.Tick(cleanupInterval)
	checksumTicks := time.Tick(checksumInterval)
	expiryTicks := time.Tick(min(max(h.config.FileLimits.Retention/4, minFileExpiryInterval), maxFileExpiryInterval))
	var trust *identity.Trust
	for {
		changed := fleet.ledger.Changed()
		if current := fleet.ledger.Trust(); current != trust {
			trust = current
			if err := h.applyTrustRecords(fleet); errors.Is(err, ledger.ErrReopenRequired) {
				return err
			}
		}
		var err error
		select {
		case <-changed:
		case <-cleanupTicks:
			err = h.cleanUpLedger(fleet)
		case <-checksumTicks:
			err = fleet.ledger.VerifyChecksums(h.ctx.Err)
		case now := <-expiryTicks:
			h.expireFiles(fleet, now)
		case <-h.ctx.Done():
			return nil
		}
		if errors.Is(err, ledger.ErrReopenRequired) {
			return err
		}
	}
}

// applyTrustRecords disconnects revoked cells and erases redacted entries. It logs the error that it returns.
func (h *Hub) applyTrustRecords(fleet *fleet) error {
	h.clients.disconnectRevoked(fleet)
	err := fleet.ledger.Compact()
	if err != nil {
		h.config.Log.Error("erasing redacted entries failed", "fleet", fleet.id, "error", err)
	}
	return err
}

// cleanUpLedger runs each step even if an earlier one fails. It logs the error that it returns.
func (h *Hub) cleanUpLedger(fleet *fleet) error {
	expiryErr := fleet.deleteExpiredRequestIDs(time.Now())
	compactErr := fleet.ledger.Compact()
	storeErr := fleet.ledger.RunMaintenance()
	err := errors.Join(expiryErr, compactErr, storeErr)
	if err != nil {
		h.config.Log.Error("ledger cleanup failed", "fleet", fleet.id, "error", err)
	}
	return err
}

func (h *Hub) expireFiles(fleet *fleet, now time.Time) {
	if err := fleet.files.Expire(now); err != nil {
		h.config.Log.Error("expiring files failed", "fleet", fleet.id, "error", err)
	}
}
