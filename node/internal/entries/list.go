package entries

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/kinds"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

// unknownKindPrefix starts the name of a kind that a later version added.
const unknownKindPrefix = "kind-"

func getKindName(listed *ledger.ListedEntry) string {
	if listed.IsRedacted {
		return api.Redacted
	}
	return listed.Kind.String()
}

// Describe converts an entry of the cell named cellName to its API form.
func Describe(listed *ledger.ListedEntry, cellName string) (api.Entry, error) {
	described := api.Entry{
		ID: listed.Hash, Cell: listed.Cell, Name: cellName, Seq: listed.Seq,
		Kind: getKindName(listed), IsDisplaced: listed.IsDisplaced,
	}
	if listed.Kind != 0 {
		described.Time = listed.Time.Std()
	}
	if listed.IsRedacted {
		described.Body = json.RawMessage("{}")
		return described, nil
	}
	body, err := encodeBody(&listed.Opened)
	if err != nil {
		return api.Entry{}, err
	}
	described.Body = body
	described.Summary = kinds.Summarize(listed.Value)
	return described, nil
}

func encodeBody(opened *entry.Opened) ([]byte, error) {
	if opened.Value == nil {
		return json.Marshal(struct {
			CBOR []byte `json:"cbor,omitempty"`
		}{opened.Content})
	}
	if progress, ok := opened.Value.(*work.Progress); ok && progress.Tools == nil {
		// The documented type of the field is an object, never null.
		withTools := *progress
		withTools.Tools = map[string]int{}
		return json.Marshal(&withTools)
	}
	return json.Marshal(opened.Value)
}

// List yields the entries that req selects, oldest first.
func (s *Service) List(ctx context.Context, req api.EntriesRequest, yield func(api.Entry) error) error {
	req.Kind = strings.ReplaceAll(strings.ToLower(req.Kind), "hand-off", "handoff")
	kinds := append([]string{api.Redacted}, entry.KindNames()...)
	if req.Kind != "" && !slices.Contains(kinds, req.Kind) && !strings.HasPrefix(req.Kind, unknownKindPrefix) {
		return api.Errorf(api.Usage, "there is no kind %.40q; the kinds are %s", req.Kind, strings.Join(kinds, ", "))
	}
	if req.Limit < 0 {
		return api.Errorf(api.Usage, "the limit is %d; it cannot be negative", req.Limit)
	}
	return s.DB.View(func(snapshot *ledger.Snapshot) error {
		selected, err := selectEntries(snapshot, req)
		if err != nil {
			return err
		}
		names := lookup.NewNameCache(snapshot)
		for listed := range selected {
			if err := ctx.Err(); err != nil {
				return err
			}
			described, err := Describe(listed, names.GetCellName(listed.Cell))
			if err != nil {
				return err
			}
			if err := yield(described); err != nil {
				return err
			}
		}
		return nil
	})
}

func selectEntries(snapshot *ledger.Snapshot, req api.EntriesRequest) (iter.Seq[*ledger.ListedEntry], error) {
	// With a limit, the scan starts at the newest entry and stops as soon as it has enough.
	isNewestFirst := req.Limit > 0
	source, err := scanEntries(snapshot, req, isNewestFirst)
	if err != nil {
		return nil, err
	}
	matching := func(yield func(*ledger.ListedEntry) bool) {
		for listed := range source {
			isMatch := req.Kind == "" || getKindName(listed) == req.Kind
			if isMatch && !yield(listed) {
				return
			}
		}
	}
	if !isNewestFirst {
		return matching, nil
	}
	var newest []*ledger.ListedEntry
	for listed := range matching {
		newest = append(newest, listed)
		if len(newest) == req.Limit {
			break
		}
	}
	slices.Reverse(newest)
	return slices.Values(newest), nil
}

// scanEntries applies the cell and claim filters of req.
func scanEntries(
	snapshot *ledger.Snapshot, req api.EntriesRequest, isNewestFirst bool,
) (iter.Seq[*ledger.ListedEntry], error) {
	cell, err := lookup.FindOptionalCell(snapshot, req.Cell)
	if err != nil {
		return nil, err
	}
	if req.Path == "" {
		return snapshot.ScanEntriesOfKind(cell, entry.FindKind(req.Kind), isNewestFirst), nil
	}
	claim, err := lookup.FindClaim(snapshot, req.Path)
	if err != nil {
		return nil, err
	}
	claimEntries := slices.DeleteFunc(snapshot.ListClaimHistory(claim), func(listed *ledger.ListedEntry) bool {
		return req.Cell != "" && listed.Cell != cell
	})
	if isNewestFirst {
		slices.Reverse(claimEntries)
	}
	return slices.Values(claimEntries), nil
}

// DescribeNewest describes the last maxCount of listed, and counts the others.
func DescribeNewest(
	snapshot *ledger.Snapshot, listed []*ledger.ListedEntry, maxCount int,
) (described []api.Entry, omittedCount int, err error) {
	omittedCount = max(0, len(listed)-maxCount)
	described = []api.Entry{}
	names := lookup.NewNameCache(snapshot)
	for _, step := range listed[omittedCount:] {
		description, err := Describe(step, names.GetCellName(step.Cell))
		if err != nil {
			return nil, 0, err
		}
		described = append(described, description)
	}
	return described, omittedCount, nil
}
