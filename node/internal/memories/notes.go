package memories

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/memory"
	"creatura/ledger/notes"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/refs"
)

// describeNote converts a note in the memory of base to its API form.
func describeNote(base refs.Ref, stored *notes.StoredNote, names *lookup.NameCache) api.Note {
	return api.Note{
		ID:        stored.Version.Hash,
		Ref:       base.WithAddress(stored.Note.Address).String(),
		Address:   stored.Note.Address,
		Text:      stored.Note.Text,
		Author:    names.GetAuthor(stored.Version.Cell, stored.Note.Actor),
		Time:      stored.Version.Time.Std(),
		IsRemoved: stored.Note.Removed,
	}
}

// checkUnprotected fails if ref is at or under the address of a channel, deleted or not.
func checkUnprotected(snapshot *ledger.Snapshot, ref refs.Ref) error {
	return checkNoChannel(ref, snapshot.Channels().ListAncestors(ref.Memory, ref.Address))
}

func checkNoChannel(ref refs.Ref, overlapping []*channels.Channel) error {
	if len(overlapping) == 0 {
		return nil
	}
	const format = "%s: the address of channel %s is protected, even once it is deleted; use an address other than %s"
	return api.Errorf(api.Protected, format, api.Protected, ref.WithAddress(overlapping[0].Address), ref)
}

func newNoteNotFoundError(snapshot *ledger.Snapshot, ref refs.Ref) error {
	if refs.LoadChannel(snapshot, ref).IsLive() {
		return api.WithHint(api.Errorf(api.NotFound, "%s is a channel", ref), api.HintReadChannel)
	}
	message := fmt.Sprintf("there is no note at %s", ref)
	if caveats := refs.ListKeyCaveats(snapshot, ref.Memory); len(caveats) > 0 {
		message = caveats[0] + " So far " + message
	}
	return api.WithHint(api.Errorf(api.NotFound, "%s", message), api.HintListNotes, ref.Label)
}

// writeNote appends note as the next version at ref.
func (s *Service) writeNote(tx *ledger.Tx, ref refs.Ref, note notes.Note, actor api.Actor) (api.Note, error) {
	actor, err := s.Sessions.ResolveActor(&tx.Snapshot, actor)
	if err != nil {
		return api.Note{}, err
	}
	now := database.Now()
	note.Actor = actor
	note.Address = ref.Address
	note.Order = tx.Notes().GetLatest(ref.Memory.ID, ref.Address).Version.Order.Next(now)
	written, err := tx.AppendIn(ref.Memory, &note, now)
	if err != nil {
		return api.Note{}, err
	}
	stored := &notes.StoredNote{Version: memory.NewVersion(written, note.Order), Note: note}
	return describeNote(ref, stored, lookup.NewNameCache(&tx.Snapshot)), nil
}

func (s *Service) putNote(ctx context.Context, req api.NoteRequest) (api.Note, error) {
	if err := input.RejectCredential(req.Ref); err != nil {
		return api.Note{}, err
	}
	if err := input.SanitizeRequiredText(ctx, "note", &req.Text); err != nil {
		return api.Note{}, err
	}
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Note, error) {
		ref, err := s.Refs.ResolveWritable(&tx.Snapshot, req.Ref)
		if err != nil {
			return api.Note{}, err
		}
		if err := checkUnprotected(&tx.Snapshot, ref); err != nil {
			return api.Note{}, err
		}
		return s.writeNote(tx, ref, notes.Note{Text: req.Text}, req.Actor)
	})
}

func (s *Service) getNote(_ context.Context, req api.NoteRequest) (api.Note, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) (api.Note, error) {
		ref, err := s.Refs.ResolveReadable(snapshot, req.Ref)
		if err != nil {
			return api.Note{}, err
		}
		latest := snapshot.Notes().GetLatest(ref.Memory.ID, ref.Address)
		if latest.Note.Removed {
			return api.Note{}, newNoteNotFoundError(snapshot, ref)
		}
		return describeNote(ref, &latest, lookup.NewNameCache(snapshot)), nil
	})
}

func (s *Service) listNoteVersions(_ context.Context, req api.NoteRequest) ([]api.Note, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Note, error) {
		ref, err := s.Refs.ResolveReadable(snapshot, req.Ref)
		if err != nil {
			return nil, err
		}
		names := lookup.NewNameCache(snapshot)
		var versions []api.Note
		for _, stored := range snapshot.Notes().ListVersions(ref.Memory.ID, ref.Address) {
			versions = append(versions, describeNote(ref, stored, names))
		}
		if len(versions) == 0 {
			return nil, newNoteNotFoundError(snapshot, ref)
		}
		return versions, nil
	})
}

func (s *Service) listNotes(_ context.Context, req api.NoteRequest) ([]api.Note, error) {
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Note, error) {
		ref, err := s.Refs.ResolveReadable(snapshot, req.Ref)
		if err != nil {
			return nil, err
		}
		names := lookup.NewNameCache(snapshot)
		listed := []api.Note{}
		for stored := range snapshot.Notes().ScanUnder(ref.Memory.ID, ref.Address) {
			listed = append(listed, describeNote(ref, stored, names))
		}
		for _, channel := range snapshot.Channels().ListUnder(ref.Memory, ref.Address) {
			if channel.IsLive() {
				channelRef := ref.WithAddress(channel.Address)
				listed = append(listed, api.Note{Ref: channelRef.String(), Address: channel.Address, IsChannel: true})
			}
		}
		slices.SortStableFunc(listed, func(a, b api.Note) int { return cmp.Compare(a.Address, b.Address) })
		return listed, nil
	})
}
