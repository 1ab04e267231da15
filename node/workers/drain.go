package workers

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"creatura/ledger"
	"creatura/ledger/store"
	"creatura/ledger/work"
	"creatura/node/spool"
)

// drainBatchCount is how many events are read from the spool at once.
const drainBatchCount = 32

// appliedMarkerTable has an empty value under the file name of each event that has been applied.
var appliedMarkerTable = ledger.NewLocalTable[ledger.RawValue](store.AppliedEvents)

// spooledEvent is an event with the name of its file.
type spooledEvent struct {
	*spool.Event
	fileName string
	// tokens is the usage of the turn that the event ends, if it ends one.
	tokens work.Tokens
	// hasUsage is set if the session's transcript is readable, so that usage entries will cover that turn.
	hasUsage bool
}

// DrainSpool applies the pending events in order. The commit that applies an event also stores its marker, so a crash
// before the removal of its file does not repeat it. An event that cannot be read or applied is quarantined, and does
// not block later ones.
func (t *Tracker) DrainSpool() error {
	// Most calls find the spool empty, and should not wait for the mutex.
	if t.spool.IsEmpty() {
		return nil
	}
	t.drainMu.Lock()
	defer t.drainMu.Unlock()
	pendingNames, err := t.spool.ListPending()
	if err != nil {
		return err
	}
	for fileNames := range slices.Chunk(pendingNames, drainBatchCount) {
		if err := t.drainBatch(fileNames); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tracker) drainBatch(fileNames []string) error {
	events, err := t.readEvents(fileNames)
	if err != nil {
		return err
	}
	for remaining := events; len(remaining) > 0; {
		groupCount := countGroupableEvents(remaining)
		if err := t.drainGroup(remaining[:groupCount]); err != nil {
			return err
		}
		remaining = remaining[groupCount:]
	}
	t.recordEndedTurns(events)
	return nil
}

// drainGroup applies events in one commit if it can.
func (t *Tracker) drainGroup(events []spooledEvent) error {
	if err := t.countTurnTokens(events); err != nil {
		return err
	}
	if err := t.commitEvents(events); err == nil {
		return nil
	}
	// Separate commits isolate the event that failed.
	for _, event := range events {
		if err := t.commitOrQuarantine(event); err != nil {
			return err
		}
	}
	return nil
}

// readEvents returns sanitized events, and quarantines each file that is unreadable.
func (t *Tracker) readEvents(fileNames []string) ([]spooledEvent, error) {
	var events []spooledEvent
	for _, fileName := range fileNames {
		event, err := t.spool.Read(fileName)
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			return nil, err // The file may be valid.
		}
		if err != nil {
			if err := t.quarantineEvent(fileName, err); err != nil {
				return nil, err
			}
			continue
		}
		t.resolveRepositories(event)
		sanitizeEvent(event)
		events = append(events, spooledEvent{Event: event, fileName: fileName})
	}
	return events, nil
}

// resolveRepositories adds the repository names, which a hook omits because it would have to run git.
func (t *Tracker) resolveRepositories(event *spool.Event) {
	if event.Repo == "" && event.Directory != "" {
		location := t.resolver.Locate(event.Directory)
		event.Repo = location.Repo
		event.Directory = location.Directory
	}
	for index, aliases := range t.resolver.ResolvePaths(event.EditedPaths, false) {
		event.EditedPaths[index] = aliases[0]
	}
}

// commitOrQuarantine leaves event in the spool and returns an error if the ledger rejects every write, as on a full
// disk.
func (t *Tracker) commitOrQuarantine(event spooledEvent) error {
	if err := t.ledger.CheckWritable(); err != nil {
		return err
	}
	if err := t.ledger.CheckCanSign(); err != nil {
		return err
	}
	commitErr := t.commitEvents([]spooledEvent{event})
	if commitErr == nil {
		return nil
	}
	probeErr := t.ledger.Update(func(*ledger.Tx) error { return t.ledger.CheckWritable() })
	if probeErr != nil {
		return commitErr
	}
	return t.quarantineEvent(event.fileName, commitErr)
}

func (t *Tracker) quarantineEvent(fileName string, cause error) error {
	t.log.Error("quarantining a hook event", "event", fileName, "error", cause)
	err := t.spool.Quarantine(fileName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// commitEvents applies each of events that has no marker, and then removes all of them from the spool.
func (t *Tracker) commitEvents(events []spooledEvent) error {
	hasPresenceChanged := false
	err := t.ledger.UpdateInBatches(func(tx *ledger.Tx) error {
		for _, event := range events {
			markerKey := []byte(event.fileName)
			if appliedMarkerTable.Has(&tx.Snapshot, markerKey) {
				continue
			}
			if tx.IsFull() {
				return nil
			}
			outcome, err := t.applyEvent(tx, event)
			hasPresenceChanged = hasPresenceChanged || outcome.hasPresenceChanged
			if err != nil || outcome.isPartial {
				return err
			}
			appliedMarkerTable.Put(tx, markerKey, nil)
		}
		return nil
	})
	// Earlier batches are committed even if a later one failed.
	if hasPresenceChanged {
		t.onPresenceChange()
	}
	if err != nil {
		return err
	}
	var removeErrs []error
	for _, event := range events {
		if err := t.spool.Remove(event.fileName); err != nil {
			removeErrs = append(removeErrs, err)
		}
	}
	return errors.Join(removeErrs...)
}

func deleteAppliedMarkers(tx *ledger.Tx) error {
	for key := range appliedMarkerTable.Scan(&tx.Snapshot, nil) {
		if tx.IsFull() {
			break
		}
		appliedMarkerTable.Delete(tx, key)
	}
	return nil
}
