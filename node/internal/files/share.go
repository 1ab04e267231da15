package files

import (
	"context"
	"errors"

	"creatura/artifacts"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/server"
	"creatura/node/scrub"
)

// sharePlan is a validated share request.
type sharePlan struct {
	recipientNames []string
	claimID        *id.Hash
	// memoryID is that of the channel, if there is one.
	memoryID id.Hash
}

func (s *Service) shareFile(ctx context.Context, req api.ShareRequest, call *server.Call) (api.Shared, error) {
	if err := sanitizeMetadata(ctx, &req.Metadata); err != nil {
		return api.Shared{}, err
	}
	// Validate before reading the upload, which may be gigabytes.
	plan, err := s.DB.Read(func(snapshot *ledger.Snapshot) (sharePlan, error) { return s.planShare(snapshot, req) })
	if err != nil {
		return api.Shared{}, err
	}
	file, err := s.Copies.Store.Add(call.OpenUpload())
	if err != nil {
		return api.Shared{}, err
	}
	req.SHA256 = id.Hash{} // A hash from the client would be unverified.
	file.Metadata = req.Metadata
	artifact := file.NewArtifact()
	artifact.Claim = plan.claimID
	written, err := s.appendArtifact(ctx, file, artifact, plan)
	if err != nil {
		return api.Shared{}, errors.Join(err, s.Copies.Store.Remove(file.Blob.Hash))
	}

	var shared api.Shared
	shared.HubCount, shared.Caveats = s.Copies.uploadToHubs(ctx, file, call.NewProgressFunc())
	if shared.HubCount == 0 && file.Patch != nil {
		ref := id.Ref{Seq: written.Seq, Hash: written.ID}
		replica, caveats := s.Copies.replicatePatch(ctx, ref, file.Blob, call.NewProgressFunc())
		shared.Replica = replica
		shared.Caveats = append(shared.Caveats, caveats...)
	}
	s.Copies.ScheduleMaintenance()
	shared.File, err = s.findFile(ctx, api.FileRequest{ID: written.ID.String()})
	return shared, err
}

// sanitizeMetadata masks the credentials in a file's name and type. A name without any keeps its white space.
func sanitizeMetadata(ctx context.Context, metadata *artifacts.Metadata) error {
	if metadata.Name == "" || len(metadata.Name) > maxMetadataBytes || len(metadata.Type) > maxMetadataBytes {
		cause := api.Errorf(api.Usage, "a file's name and type must be 1 to %d bytes long", maxMetadataBytes)
		return api.WithHint(cause, api.HintRenameFile)
	}
	if scrub.MaskSecrets(metadata.Name) != metadata.Name {
		if err := input.SanitizeText(ctx, "file's name", &metadata.Name, maxMetadataBytes); err != nil {
			return err
		}
	}
	return input.SanitizeText(ctx, "file's type", &metadata.Type, maxMetadataBytes)
}

func (s *Service) planShare(snapshot *ledger.Snapshot, req api.ShareRequest) (sharePlan, error) {
	plan := sharePlan{recipientNames: req.Recipients}
	if req.Channel != "" {
		channel, err := s.Refs.FindWritableChannel(snapshot, req.Channel)
		if err != nil {
			return sharePlan{}, err
		}
		plan.recipientNames = listRecipientNames(channel.Ref.Memory)
		plan.memoryID = channel.Ref.Memory.ID
	} else if err := s.checkFleetShare(snapshot, req.Recipients); err != nil {
		return sharePlan{}, err
	}
	if err := s.DB.CheckCanSign(); err != nil {
		return sharePlan{}, err
	}
	if _, err := s.resolveRecipients(snapshot, plan.recipientNames); err != nil {
		return sharePlan{}, err
	}
	if req.Target == (api.Target{}) {
		return plan, nil
	}
	// An explicit claim must exist. A session without a claim shares the file without one.
	claim, err := s.Sessions.ResolveClaim(snapshot, req.Target)
	if err != nil && req.Claim != "" {
		return sharePlan{}, err
	}
	if claim != nil {
		plan.claimID = &claim.ID
	}
	return plan, nil
}

// checkFleetShare fails if this cell or one of recipientNames cannot read the fleet's memory, which gets the file's
// record.
func (s *Service) checkFleetShare(snapshot *ledger.Snapshot, recipientNames []string) error {
	for _, name := range recipientNames {
		if cell, _ := lookup.FindCell(snapshot, name); snapshot.Trust().GetRole(cell) == identity.RoleGuest {
			cause := api.Errorf(api.Conflict, "%s is a guest, which gets only the files in its channels", name)
			return api.WithHint(cause, api.HintShareInChannel)
		}
	}
	return s.DB.CheckIsMember()
}

// listRecipientNames returns the argument of resolveRecipients that selects the members of a memory.
func listRecipientNames(access *memory.Access) []string {
	if access.IsFleet() {
		return nil
	}
	var names []string
	for _, cell := range access.ListMembers() {
		names = append(names, cell.String())
	}
	return names
}

// resolveRecipients returns the keys of this cell and the named ones or, without names, of the fleet's whole audience.
func (s *Service) resolveRecipients(
	snapshot *ledger.Snapshot, names []string,
) (map[id.Cell]*identity.PublicKey, error) {
	cells := []id.Cell{s.DB.Self()}
	if len(names) == 0 {
		cells = snapshot.FleetMemory().ListRecipients()
	}
	for _, name := range names {
		cell, err := lookup.FindCell(snapshot, name)
		if err != nil {
			return nil, err
		}
		if err := lookup.CheckRecipient(snapshot, cell); err != nil {
			return nil, err
		}
		cells = append(cells, cell)
	}
	return getRecipientKeys(snapshot, cells), nil
}

// getRecipientKeys returns the encryption keys of those of cells that are active.
func getRecipientKeys(snapshot *ledger.Snapshot, cells []id.Cell) map[id.Cell]*identity.PublicKey {
	keys := map[id.Cell]*identity.PublicKey{}
	for _, cell := range cells {
		if key := memory.GetRecipientKey(snapshot.Trust(), cell); key != nil {
			keys[cell] = key
		}
	}
	return keys
}

// appendArtifact resolves the recipients within the commit, so that a cell revoked during the upload gets no key wrap.
func (s *Service) appendArtifact(
	ctx context.Context, file *artifacts.File, artifact *work.Artifact, plan sharePlan,
) (api.Entry, error) {
	return s.Entries.WriteOnce(ctx, func(tx *ledger.Tx) (*entry.Opened, error) {
		recipients, err := s.resolveRecipients(&tx.Snapshot, plan.recipientNames)
		if err != nil {
			return nil, err
		}
		artifact.Wraps, err = file.WrapKey(recipients)
		if err != nil {
			return nil, err
		}
		if s.DB.Role() == identity.RoleGuest && artifact.Extends == nil {
			return tx.AppendIn(tx.GetMemory(plan.memoryID), &work.MemoryFile{Artifact: *artifact}, database.Now())
		}
		return tx.Append(artifact, database.Now())
	})
}

func (s *Service) grantFile(ctx context.Context, req api.GrantRequest) (api.File, error) {
	opened, err := s.openReadableFile(ctx, req.ID)
	if err != nil {
		return api.File{}, err
	}
	blob := opened.content.Blob
	grant := &work.Artifact{Blob: blob.Hash, BlobBytes: blob.Size, Extends: &opened.info.ID}
	if _, err := s.appendArtifact(ctx, opened.content, grant, sharePlan{recipientNames: req.Recipients}); err != nil {
		return api.File{}, err
	}
	return s.findFile(ctx, api.FileRequest{ID: opened.info.ID.String()})
}
