package files

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"creatura/artifacts"
	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
)

const (
	// maintenanceInterval covers changes that raise no event: free space at a hub, or a replica coming online.
	maintenanceInterval = 10 * time.Minute
	// maintenanceDelay separates two rounds, each of which lists every blob.
	maintenanceDelay = time.Second
)

// Copies keeps the hubs supplied with this cell's blobs, and the local blobs within LimitBytes.
type Copies struct {
	DB         *database.DB
	Network    network.Network
	Store      *artifacts.Store
	Log        *slog.Logger
	LimitBytes uint64
	// Trigger wakes MaintenanceLoop.
	Trigger syncutil.Signal
}

// ScheduleMaintenance requests a round of MaintenanceLoop. It does not block.
func (c *Copies) ScheduleMaintenance() { c.Trigger.Notify() }

// MaintenanceLoop uploads and evicts blobs until ctx is canceled. Offline, it returns immediately.
func (c *Copies) MaintenanceLoop(ctx context.Context) {
	for c.Network.IsOnline() && c.DB.Role() != identity.RoleReporter && c.Trigger.Wait(ctx, maintenanceInterval) {
		c.UploadMissingBlobs(ctx)
		_, err := c.Store.Trim(ctx, c.LimitBytes, c.listConnectedCells(ctx))
		if ctx.Err() == nil {
			c.DB.Lifecycle.ReportError("evicting files", err)
		}
		syncutil.Sleep(ctx, maintenanceDelay)
	}
}

// UploadMissingBlobs uploads to each connected hub the local blobs that it lacks.
func (c *Copies) UploadMissingBlobs(ctx context.Context) {
	for _, hub := range c.Network.ListRemotes(ctx).Hubs {
		err := c.Store.UploadMissingBlobs(ctx, hub)
		if rpc.IsUnresponsive(err) {
			c.ScheduleMaintenance() // Retry until the hub responds or its connection closes.
		} else if err != nil && ctx.Err() == nil {
			c.Log.Warn("uploading files to a hub failed", "error", err)
		}
	}
}

// uploadToHubs uploads a new file. It returns how many hubs store it, and caveats for those that do not.
func (c *Copies) uploadToHubs(
	ctx context.Context, file *artifacts.File, progress artifacts.ProgressFunc,
) (hubCount int, caveats []string) {
	remotes := c.Network.ListRemotes(ctx)
	for _, hub := range remotes.Hubs {
		if err := c.Store.Upload(ctx, hub, file.Blob, progress); err != nil {
			caveats = append(caveats, describeUploadError(err, file))
			continue
		}
		hubCount++
		// Push the Artifact entry before returning, because this node may go offline right after the response.
		if err := c.Network.SyncHub(ctx, hub); err != nil {
			const format = "A hub has the file but not its entry yet (%v). The node keeps retrying."
			caveats = append(caveats, fmt.Sprintf(format, err))
		}
	}
	if remotes.OfflineHubCount > 0 {
		const caveat = "A hub is unreachable. The file is uploaded when it reconnects, if it is within the hub's limit."
		caveats = append(caveats, caveat)
	}
	return hubCount, caveats
}

func describeUploadError(err error, file *artifacts.File) string {
	switch {
	case !artifacts.IsPermanentRejection(err):
		return fmt.Sprintf("A hub does not have it yet (%v). The node keeps retrying.", err)
	case file.Patch != nil: // replicatePatch reports where a patch is stored.
		return fmt.Sprintf("A hub rejected the patch: %v.", err)
	}
	return fmt.Sprintf("A hub rejected the file: %v. It is shared directly, while this computer is online.", err)
}

// listConnectedCells returns those with a direct connection first.
func (c *Copies) listConnectedCells(ctx context.Context) []rpc.Peer {
	remotes := c.Network.ListRemotes(ctx)
	return slices.Concat(remotes.Direct, remotes.Relayed)
}

func (c *Copies) removeCopies(ctx context.Context, req api.CleanRequest) (artifacts.TrimResult, error) {
	if req.ID == "" {
		return c.Store.Trim(ctx, 0, c.listConnectedCells(ctx))
	}
	record, err := c.DB.Read(func(snapshot *ledger.Snapshot) (*work.File, error) {
		return lookup.FindFile(snapshot, req.ID)
	})
	if err != nil {
		return artifacts.TrimResult{}, err
	}
	blobHash := record.Content.Blob
	if !c.Store.Has(blobHash) {
		return artifacts.TrimResult{}, nil
	}
	if req.EvenIfOnly {
		err = c.Store.Remove(blobHash)
	} else {
		err = c.Store.Evict(ctx, blobHash, c.listConnectedCells(ctx))
	}
	if errors.Is(err, artifacts.ErrOnlyCopy) {
		err = api.Errorf(api.NeedsConfirmation, "file %s: %v, so this may be the last", record.Hash.Short(), err)
	}
	if err != nil {
		return artifacts.TrimResult{}, err
	}
	return artifacts.TrimResult{RemovedCount: 1, FreedBytes: record.Content.BlobBytes}, nil
}
