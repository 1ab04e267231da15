package memories

import (
	"context"
	"fmt"
	"slices"

	"creatura/ledger"
	"creatura/ledger/memory"
	"creatura/ledger/notes"
	"creatura/node/api"
	"creatura/node/internal/input"
	"creatura/node/internal/refs"
)

// commitNoteCount keeps a commit of maximum-size notes within the size limit of a transaction.
const commitNoteCount = 4

// subtree is the notes at and under root.
type subtree struct {
	root      refs.Ref
	addresses []memory.Address
}

// findRemovableSubtree fails if the subtree at text is empty, not writable, or overlaps a channel.
func (s *Service) findRemovableSubtree(snapshot *ledger.Snapshot, text string) (subtree, error) {
	root, err := s.Refs.ResolveWritable(snapshot, text)
	if err != nil {
		return subtree{}, err
	}
	if err := checkUnprotected(snapshot, root); err != nil {
		return subtree{}, err
	}
	if err := checkNoChannel(root, snapshot.Channels().ListUnder(root.Memory, root.Address)); err != nil {
		return subtree{}, err
	}
	tree := subtree{root: root}
	for stored := range snapshot.Notes().ScanUnder(root.Memory.ID, root.Address) {
		tree.addresses = append(tree.addresses, stored.Note.Address)
	}
	if len(tree.addresses) == 0 {
		return subtree{}, newNoteNotFoundError(snapshot, root)
	}
	return tree, nil
}

// changeNotes applies change to each note of tree. Each change is atomic, so a crash between commits loses no note.
func (s *Service) changeNotes(
	ctx context.Context, tree subtree, change func(*ledger.Tx, refs.Ref) (api.Note, error),
) ([]api.Note, error) {
	var changed []api.Note
	for batch := range slices.Chunk(tree.addresses, commitNoteCount) {
		committed, err := s.DB.Write(ctx, func(tx *ledger.Tx) ([]api.Note, error) {
			var written []api.Note
			for _, address := range batch {
				note, err := change(tx, tree.root.Reload(&tx.Snapshot).WithAddress(address))
				if err != nil {
					return nil, err
				}
				written = append(written, note)
			}
			return written, nil
		})
		if err != nil {
			return nil, fmt.Errorf("%w (%d of %d notes were changed)", err, len(changed), len(tree.addresses))
		}
		changed = append(changed, committed...)
	}
	return changed, nil
}

func (s *Service) removeNotes(ctx context.Context, req api.NoteRequest) ([]api.Note, error) {
	tree, err := s.DB.Read(func(snapshot *ledger.Snapshot) (subtree, error) {
		return s.findRemovableSubtree(snapshot, req.Ref)
	})
	if err != nil {
		return nil, err
	}
	return s.changeNotes(ctx, tree, func(tx *ledger.Tx, ref refs.Ref) (api.Note, error) {
		return s.writeNote(tx, ref, notes.Note{Removed: true}, req.Actor)
	})
}

// movePlan moves source to the subtree at destinationRoot.
type movePlan struct {
	source          subtree
	destinationRoot refs.Ref
}

// resolveDestination returns the new ref of the note at address, and fails unless that is valid and free.
func (p movePlan) resolveDestination(snapshot *ledger.Snapshot, address memory.Address) (refs.Ref, error) {
	suffix := address[len(p.source.root.Address):]
	destination := p.destinationRoot.Reload(snapshot).WithAddress(p.destinationRoot.Address + suffix)
	if err := destination.Address.Validate(); err != nil {
		return refs.Ref{}, api.Errorf(api.Usage, "a note cannot move to %.300s: %v", destination, err)
	}
	if !snapshot.Notes().GetLatest(destination.Memory.ID, destination.Address).Note.Removed {
		const format = "there is a note at %s already; remove it first, or move to another address"
		return refs.Ref{}, api.Errorf(api.Conflict, format, destination)
	}
	return destination, checkUnprotected(snapshot, destination)
}

// planMove checks every destination, so that a foreseeable failure moves nothing.
func (s *Service) planMove(snapshot *ledger.Snapshot, req api.NoteRequest) (movePlan, error) {
	source, err := s.findRemovableSubtree(snapshot, req.Ref)
	if err != nil {
		return movePlan{}, err
	}
	destinationRoot, err := s.Refs.ResolveWritable(snapshot, req.To)
	if err != nil {
		return movePlan{}, err
	}
	plan := movePlan{source: source, destinationRoot: destinationRoot}
	for _, address := range source.addresses {
		if _, err := plan.resolveDestination(snapshot, address); err != nil {
			return movePlan{}, err
		}
	}
	return plan, nil
}

func (s *Service) moveNotes(ctx context.Context, req api.NoteRequest) ([]api.Note, error) {
	if err := input.RejectCredential(req.To); err != nil {
		return nil, err
	}
	plan, err := s.DB.Read(func(snapshot *ledger.Snapshot) (movePlan, error) { return s.planMove(snapshot, req) })
	if err != nil {
		return nil, err
	}
	return s.changeNotes(ctx, plan.source, func(tx *ledger.Tx, source refs.Ref) (api.Note, error) {
		destination, err := plan.resolveDestination(&tx.Snapshot, source.Address)
		if err != nil {
			return api.Note{}, err
		}
		latest := tx.Notes().GetLatest(source.Memory.ID, source.Address).Note
		moved, err := s.writeNote(tx, destination, notes.Note{Text: latest.Text, Removed: latest.Removed}, req.Actor)
		if err != nil {
			return api.Note{}, err
		}
		if _, err := s.writeNote(tx, source, notes.Note{Removed: true}, req.Actor); err != nil {
			return api.Note{}, err
		}
		return moved, nil
	})
}
