package overview

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"creatura/gossip/rpc"
	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

// methodBoard is how a member that is still downloading the ledger gets the current work from one that has all of it.
const methodBoard = "board"

const (
	previewTimeout = 3 * time.Second
	// previewTTL limits the requests of `watch`, for which every downloaded batch is a change.
	previewTTL = time.Second
)

// boardPreview is the rows of another member's board. It is sent as JSON, which is how rows are defined.
type boardPreview struct {
	SourceName string     `json:"name"`
	Rows       []api.Work `json:"work"`
}

// previewCache holds the result of the latest request, which is nil if that failed.
type previewCache struct {
	mu        sync.Mutex
	preview   *boardPreview
	fetchedAt time.Time
}

// HandleRequest serves the request of a member, and reports whether method is one of this service's.
func (s *Service) HandleRequest(_ context.Context, _ rpc.Peer, method string, _ []byte, w io.Writer) bool {
	if method != methodBoard {
		return false
	}
	encoded, err := s.DB.Read(func(snapshot *ledger.Snapshot) ([]byte, error) {
		if _, isIncomplete := s.DB.GetDownloadProgress(); isIncomplete {
			return nil, errors.New("this member is downloading the ledger too")
		}
		return json.Marshal(boardPreview{
			SourceName: lookup.GetCellName(snapshot, snapshot.Self()),
			Rows:       listCurrentRows(snapshot, "", s.Roster.GetStatuses(snapshot)),
		})
	})
	if err != nil {
		_ = rpc.WriteError(w, err)
	} else {
		_ = rpc.WriteResponse(w, encoded) // The requester sees a failure to write.
	}
	return true
}

// getPreview returns another member's rows if the local views are too incomplete to serve req, and otherwise nil.
func (s *Service) getPreview(ctx context.Context, req api.WhoRequest) *boardPreview {
	if _, isIncomplete := s.DB.GetDownloadProgress(); !isIncomplete || !req.Since.IsZero() {
		return nil
	}
	cache := &s.previews
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Since(cache.fetchedAt) > previewTTL {
		cache.preview = s.fetchPreview(context.WithoutCancel(ctx))
		cache.fetchedAt = time.Now()
	}
	return cache.preview
}

func (s *Service) fetchPreview(ctx context.Context) *boardPreview {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	remotes := s.Network.ListRemotes(ctx)
	for _, member := range slices.Concat(remotes.Direct, remotes.Relayed) {
		preview := new(boardPreview)
		var encoded []byte
		err := rpc.Call(ctx, member, methodBoard, nil, &encoded)
		if err == nil && json.Unmarshal(encoded, preview) == nil {
			return preview
		}
	}
	return nil
}

// removeOutdatedRows returns rows without those of other cells that p supersedes. A claim whose end has not arrived yet
// would look open.
func (p *boardPreview) removeOutdatedRows(rows []api.Work, snapshot *ledger.Snapshot, keepsEnded bool) []api.Work {
	isPreviewed := map[id.Hash]bool{}
	for _, row := range p.Rows {
		isPreviewed[row.Claim] = true
	}
	return slices.DeleteFunc(rows, func(row api.Work) bool {
		isKept := keepsEnded && !isPreviewed[row.Claim] && snapshot.Work.GetClaim(row.Claim).IsEnded()
		return row.Cell != snapshot.Self() && !isKept
	})
}

// addRows adds the rows of the other cells in repo, or in all repositories if that is empty, to board.
func (p *boardPreview) addRows(board *api.Board, snapshot *ledger.Snapshot, repo string) {
	for _, row := range p.Rows {
		if row.Cell != snapshot.Self() && (repo == "" || lookup.MatchesRepo(snapshot, row.Repo, repo)) {
			board.Work = append(board.Work, row)
		}
	}
	slices.SortFunc(board.Work, compareRows)
	board.Caveats = append(board.Caveats, "These rows are as "+p.SourceName+" reports them.")
}
