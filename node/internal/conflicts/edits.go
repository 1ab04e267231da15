package conflicts

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/reservations"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
	"creatura/node/internal/roster"
)

// recentEdit is a file that a live worker has just edited.
type recentEdit struct {
	cell     id.Cell
	claim    *work.ClaimState
	repo     string
	path     string
	editedAt time.Time
}

func (e recentEdit) isBy(cell id.Cell, session string) bool {
	return e.cell == cell && e.claim.Holder.Session == session
}

func isAnyPath(string) bool { return true }

// indexRecentEdits groups the recent edits by folded path, newest first. It omits paths that fail isSelected.
func (d *Detector) indexRecentEdits(isSelected func(foldedPath string) bool) map[string][]recentEdit {
	editsByPath := map[string][]recentEdit{}
	for cell, status := range d.statuses.ScanActive() {
		for _, worker := range status.Presence.Workers {
			loadClaim := sync.OnceValue(func() *work.ClaimState { return d.snapshot.Work.GetClaim(worker.Claim) })
			for _, edit := range worker.Edits {
				foldedPath := reservations.FoldPath(edit.Path.Path)
				if !isSelected(foldedPath) {
					continue
				}
				claim := loadClaim()
				if claim == nil || claim.IsEnded() {
					continue
				}
				editsByPath[foldedPath] = append(editsByPath[foldedPath], recentEdit{
					cell: cell, claim: claim, repo: getScope(d.snapshot, cell, edit.Path), path: edit.Path.Path,
					editedAt: status.Presence.ToLocalTime(edit.Time),
				})
			}
		}
	}
	for _, edits := range editsByPath {
		slices.SortFunc(edits, func(a, b recentEdit) int { return b.editedAt.Compare(a.editedAt) })
	}
	return editsByPath
}

func (d *Detector) describeEdit(edit recentEdit) api.EditConflict {
	holder := edit.claim.Holder
	editor := d.describeWorker(edit.cell, memory.Actor{Tool: holder.Tool, Session: holder.Session})
	return api.EditConflict{Path: edit.path, Other: editor, Time: edit.editedAt}
}

// scanEditConflicts yields what conflicts with an edit of path by session of cell: first another worker's
// reservation, and then the other workers' edits among pathEdits.
func (d *Detector) scanEditConflicts(
	cell id.Cell, session string, path work.Path, pathEdits []recentEdit,
) iter.Seq[api.EditConflict] {
	return func(yield func(api.EditConflict) bool) {
		repo := getScope(d.snapshot, cell, path)
		reservation := d.findConflict(cell, session, repo, reservations.NewLiteralGlob(path.Path))
		if reservation != nil && !yield(d.describeConflict(path.Path, reservation)) {
			return
		}
		for _, edit := range pathEdits {
			isReported := reservation != nil && edit.isBy(reservation.Cell, reservation.Session)
			if isReported || edit.isBy(cell, session) || !d.snapshot.Work.IsSameRepository(edit.repo, repo) {
				continue
			}
			if !yield(d.describeEdit(edit)) {
				return
			}
		}
	}
}

// listCoveredEdits counts the recent edits by other workers that created covers, and returns the first few.
func (d *Detector) listCoveredEdits(created []*reservations.Reservation) (covered []api.EditConflict, totalCount int) {
	editsByPath := d.indexRecentEdits(isAnyPath)
	for _, foldedPath := range slices.Sorted(maps.Keys(editsByPath)) {
		literal := reservations.NewLiteralGlob(foldedPath)
		for _, edit := range editsByPath[foldedPath] {
			isCovered := slices.ContainsFunc(created, func(reservation *reservations.Reservation) bool {
				return !edit.isBy(reservation.Cell, reservation.Session) && reservation.Paths.Intersects(literal) &&
					d.snapshot.Work.IsSameRepository(reservation.Repo, edit.repo)
			})
			if !isCovered {
				continue
			}
			totalCount++
			if len(covered) < maxConflictCount {
				covered = append(covered, d.describeEdit(edit))
			}
		}
	}
	return covered, totalCount
}

// AddOverlaps adds to board, and to each of its rows, the files that its workers contend for.
func (d *Detector) AddOverlaps(board *api.Board) {
	rowByClaim := map[id.Hash]*api.Work{}
	for i := range board.Work {
		rowByClaim[board.Work[i].Claim] = &board.Work[i]
	}
	hasReservations := len(d.snapshot.Reservations().Reservations) > 0
	for _, pathEdits := range d.indexRecentEdits(isAnyPath) {
		if len(pathEdits) == 1 && !hasReservations {
			continue
		}
		for _, fileEdits := range d.groupByRepository(pathEdits) {
			if overlap, found := d.addFileConflicts(fileEdits, rowByClaim); found {
				board.Overlaps = append(board.Overlaps, overlap)
			}
		}
	}
	slices.SortFunc(board.Overlaps, func(a, b api.Overlap) int {
		return cmp.Or(len(b.Editors)-len(a.Editors), strings.Compare(a.Repo, b.Repo), strings.Compare(a.Path, b.Path))
	})
}

func (d *Detector) groupByRepository(edits []recentEdit) [][]recentEdit {
	var groups [][]recentEdit
	for _, edit := range edits {
		i := slices.IndexFunc(groups, func(group []recentEdit) bool {
			return d.snapshot.Work.IsSameRepository(edit.repo, group[0].repo)
		})
		if i < 0 {
			groups = append(groups, []recentEdit{edit})
		} else {
			groups[i] = append(groups[i], edit)
		}
	}
	return groups
}

// addFileConflicts adds the conflicts on one file to the row of each of its editors. It returns their summary, and
// whether any row has a conflict.
func (d *Detector) addFileConflicts(fileEdits []recentEdit, rowByClaim map[id.Hash]*api.Work) (api.Overlap, bool) {
	overlap := api.Overlap{Repo: fileEdits[0].repo, Path: fileEdits[0].path}
	hasConflict := false
	for _, edit := range fileEdits {
		actor := memory.Actor{Session: edit.claim.Holder.Session}
		cellName := roster.GetDisplayName(d.statuses.Get(edit.cell).Cell)
		overlap.Editors = append(overlap.Editors, lookup.NewAuthor(cellName, edit.cell, actor).Name)
		row := rowByClaim[edit.claim.ID]
		if row == nil {
			continue
		}
		path := work.Path{Repo: edit.repo, Path: edit.path}
		for conflict := range d.scanEditConflicts(edit.cell, actor.Session, path, fileEdits) {
			hasConflict = true
			if conflict.Glob != "" {
				overlap.Reservation = &conflict
			}
			if len(row.Overlaps) == maxConflictCount {
				break
			}
			row.Overlaps = append(row.Overlaps, conflict)
		}
	}
	slices.Sort(overlap.Editors)
	return overlap, hasConflict
}
