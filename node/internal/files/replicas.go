package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"creatura/artifacts"
	"creatura/gossip/antientropy"
	"creatura/gossip/rpc"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/node/internal/lookup"
)

// replicationStartTimeout is the time after which no further cell is requested to store a patch. It does not end a
// transfer that is in progress.
const replicationStartTimeout = 10 * time.Second

type replicaCandidate struct {
	name string
	peer rpc.Peer
}

// replicatePatch has one cell on another computer store a patch: its entry at ref, and blob. It returns that cell's
// name, or else a caveat.
func (c *Copies) replicatePatch(
	ctx context.Context, ref id.Ref, blob artifacts.Blob, progress artifacts.ProgressFunc,
) (cellName string, caveats []string) {
	replicateTo := func(peer rpc.Peer) error {
		if err := antientropy.Deliver(ctx, c.DB.Ledger, peer, ref); err != nil {
			return err
		}
		return artifacts.RequestReplica(ctx, peer, blob, progress)
	}
	startedAt := time.Now()
	var failures []string
	for _, candidate := range c.listReplicaCandidates(ctx) {
		if ctx.Err() != nil || time.Since(startedAt) > replicationStartTimeout {
			break
		}
		err := replicateTo(candidate.peer)
		if err == nil {
			return candidate.name, nil
		}
		failures = append(failures, describeReplicationError(candidate.name, err))
	}
	cause := cmp.Or(lookup.FormatStrings(failures), "no other computer is connected")
	const format = "Only this computer has the patch (%s), so it must stay online until the claim is resumed."
	return "", []string{fmt.Sprintf(format, cause)}
}

// listReplicaCandidates returns the connected cells on other computers, those with a direct connection first.
func (c *Copies) listReplicaCandidates(ctx context.Context) []replicaCandidate {
	connected := c.listConnectedCells(ctx)
	candidates, err := c.DB.Read(func(snapshot *ledger.Snapshot) ([]replicaCandidate, error) {
		var candidates []replicaCandidate
		self := snapshot.Trust().Member(c.DB.Self())
		for _, peer := range connected {
			cell := c.Network.GetCell(peer)
			member := snapshot.Trust().Member(cell)
			if self != nil && member != nil && member.Vessel != self.Vessel {
				candidates = append(candidates, replicaCandidate{name: lookup.GetCellName(snapshot, cell), peer: peer})
			}
		}
		return candidates, nil
	})
	c.DB.Lifecycle.ReportError("listing the connected cells", err)
	return candidates
}

func describeReplicationError(cellName string, err error) string {
	if rpc.IsUnresponsive(err) {
		return err.Error() // The error already names the cell.
	}
	if remoteErr, ok := errors.AsType[*rpc.RemoteError](err); ok && remoteErr.Code == antientropy.CodeUnknownMethod {
		return cellName + ": upgrade creatura there to have it store patches"
	}
	return fmt.Sprintf("%s: %v", cellName, err)
}

// HandleRequest serves another cell's blob request. It implements [gossip.Config.HandleRequest].
func (c *Copies) HandleRequest(ctx context.Context, requester rpc.Peer, method string, body []byte, w io.Writer) bool {
	if method != artifacts.MethodReplicate {
		return c.Store.Serve(method, body, w)
	}
	c.Store.ServeReplicate(ctx, requester, body, w, func(sizeBytes uint64) error {
		return c.reserveSpace(ctx, sizeBytes)
	})
	c.ScheduleMaintenance()
	return true
}

// reserveSpace evicts copies until sizeBytes more fit within LimitBytes, and fails if they do not.
func (c *Copies) reserveSpace(ctx context.Context, sizeBytes uint64) error {
	if sizeBytes <= c.LimitBytes {
		targetBytes := c.LimitBytes - sizeBytes
		trimmed, err := c.Store.Trim(ctx, targetBytes, c.listConnectedCells(ctx))
		if err != nil {
			return err
		}
		if trimmed.KeptBytes <= targetBytes {
			return nil
		}
	}
	const format = "%s more would exceed its files_limit of %s"
	return fmt.Errorf(format, humanize.IBytes(sizeBytes), humanize.IBytes(c.LimitBytes))
}
