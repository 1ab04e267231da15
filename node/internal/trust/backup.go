package trust

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"creatura/ledger"
	"creatura/ledger/disk"
	"creatura/ledger/id"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
)

// restoreWarningTTL is how long after a restore the node warns of it.
const restoreWarningTTL = 24 * time.Hour

// RestoreAdvice is the next step after DescribeRestore.
const RestoreAdvice = "If a trusted cell was revoked after the backup, " +
	"run `creatura cell revoke` on the owner's computer."

// Backup copies the core trust records to home.TrustDirectory. That is outside the home, so that restoring an old copy
// of the home does not undo a revocation.
type Backup struct {
	DB *database.DB

	saveMu      sync.Mutex
	savedDigest id.Hash
	// restoredAt is when a restore was last detected, or zero. It is set before the node accepts calls.
	restoredAt time.Time
}

// Save writes the trust records if they have changed since the last Save.
func (b *Backup) Save() error {
	b.saveMu.Lock()
	defer b.saveMu.Unlock()
	current := b.DB.Trust()
	if current.CoreDigest() == b.savedDigest {
		return nil
	}
	directory, err := home.TrustDirectory(current.Fleet())
	if err != nil {
		return err
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	path := filepath.Join(directory, b.DB.Self().String())
	if err := disk.WriteFile(path, ledger.EncodeStream(current.CoreRecords(), nil), 0o600); err != nil {
		return err
	}
	b.savedDigest = current.CoreDigest()
	return nil
}

// SaveOrReport is Save for a caller that continues after a failure.
func (b *Backup) SaveOrReport() {
	b.DB.Lifecycle.ReportError("saving the trust records outside the home", b.Save())
}

// loadRecords merges the records that this user's cells of the fleet have saved. It reports whether this cell's own
// file had any that its store lacked.
func (b *Backup) loadRecords() (hadLostRecords bool) {
	directory, err := home.TrustDirectory(b.DB.Trust().Fleet())
	if err != nil {
		return false
	}
	loadFile := func(name string) int {
		addedCount, err := b.mergeFile(filepath.Join(directory, name))
		b.DB.Lifecycle.ReportError("loading the trust records in "+directory, err)
		return addedCount
	}
	ownName := b.DB.Self().String()
	ownAddedCount := loadFile(ownName)
	files, _ := os.ReadDir(directory)
	for _, file := range files {
		if file.Name() != ownName {
			loadFile(file.Name())
		}
	}
	return ownAddedCount > 0
}

func (b *Backup) mergeFile(path string) (addedCount int, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	result, err := b.DB.MergeStream(bytes.NewReader(data))
	return result.RecordCount, err
}

// DetectRestore loads the saved trust records, and reports whether the home of cell was restored or copied since the
// last start. The result is valid even with an error.
func (b *Backup) DetectRestore(cellHome home.Home, cell *home.Cell, isOnOtherHardware bool) (bool, error) {
	wasEmpty := b.DB.Summary().EntryCount == 0
	hadLostRecords := b.loadRecords()
	instance, isCopy, err := cellHome.LoadInstance()
	if err != nil {
		return false, err
	}
	isRolledBack := hadLostRecords && !wasEmpty
	isFromOwnerBackup := cell.IsRecovered && wasEmpty
	isRestored := !isOnOtherHardware && (isCopy || isRolledBack || isFromOwnerBackup)
	if isRestored {
		instance.RestoredAt = time.Now()
	}
	b.restoredAt = instance.RestoredAt
	return isRestored, cellHome.SaveInstance(instance)
}

// DescribeRestore returns, within restoreWarningTTL of a restore, a clause that lists the other trusted cells.
func (b *Backup) DescribeRestore(snapshot *ledger.Snapshot) (description string, isRecent bool) {
	if time.Since(b.restoredAt) > restoreWarningTTL {
		return "", false
	}
	var names []string
	for _, cell := range snapshot.Trust().ActiveCells() {
		if cell != b.DB.Self() {
			names = append(names, lookup.FormatCell(snapshot, cell))
		}
	}
	trusted := cmp.Or(strings.Join(names, ", "), "no other cell")
	return "this home was restored from a backup or copied, and trusts " + trusted, true
}

// ListRestoreCaveats returns one caveat within restoreWarningTTL of a restore, and otherwise none.
func (b *Backup) ListRestoreCaveats(snapshot *ledger.Snapshot) []string {
	description, isRecent := b.DescribeRestore(snapshot)
	if !isRecent {
		return nil
	}
	return []string{fmt.Sprintf("Note: %s. %s", description, RestoreAdvice)}
}
