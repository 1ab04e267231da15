package lookup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
)

const (
	// cellIDPrefix starts the text form of every cell id.
	cellIDPrefix = "c-"
	// minBareIDLength keeps a mistyped name from matching the start of an id that is given without cellIDPrefix.
	minBareIDLength = 4
)

// FindBareName returns the name in a cell's Hello, or else the one in its admission, or else "". A member ignores the
// Hello of a reporter, which could take another cell's name.
func FindBareName(snapshot *ledger.Snapshot, cell id.Cell) string {
	if cell == snapshot.Self() || !snapshot.Trust().GetRole(cell).IsRestricted() {
		if hello := snapshot.Work.GetHello(cell); hello != nil {
			return hello.Name
		}
	}
	if admission := snapshot.Work.GetAdmission(cell); admission != nil {
		return admission.Content.Name
	}
	return ""
}

// FindCellName is FindBareName, with api.GuestPrefix for a guest.
func FindCellName(snapshot *ledger.Snapshot, cell id.Cell) string {
	name := FindBareName(snapshot, cell)
	if snapshot.Trust().GetRole(cell) == identity.RoleGuest {
		return api.GuestPrefix + cmp.Or(name, cell.Short())
	}
	return name
}

// HasName reports whether name is that of cell, ignoring case. A guest's prefix is optional.
func HasName(snapshot *ledger.Snapshot, cell id.Cell, name string) bool {
	cellName := GetCellName(snapshot, cell)
	return strings.EqualFold(cellName, name) || strings.EqualFold(cellName, api.GuestPrefix+name)
}

// GetCellName returns a cell's name, or its short id if it has none.
func GetCellName(snapshot *ledger.Snapshot, cell id.Cell) string {
	return cmp.Or(FindCellName(snapshot, cell), cell.Short())
}

// FormatCell returns a cell's name, if it has one, with its short id.
func FormatCell(snapshot *ledger.Snapshot, cell id.Cell) string {
	if name := FindCellName(snapshot, cell); name != "" {
		return fmt.Sprintf("%s (%s)", name, cell.Short())
	}
	return cell.Short()
}

// FindCell resolves a name, an id or an id prefix. A name that a revoked cell shares with an active one resolves to
// the active one.
func FindCell(snapshot *ledger.Snapshot, text string) (id.Cell, error) {
	text = strings.TrimSpace(text)
	prefix := cellIDPrefix + strings.TrimPrefix(strings.ToLower(text), cellIDPrefix)
	hasID := func(cell id.Cell) bool { return cell.String() == prefix }
	hasName := func(cell id.Cell) bool { return HasName(snapshot, cell, text) }
	isPrefix := len(text) >= minBareIDLength || len(text) > len(cellIDPrefix) && strings.HasPrefix(text, cellIDPrefix)
	hasPrefix := func(cell id.Cell) bool { return isPrefix && strings.HasPrefix(cell.String(), prefix) }
	hasActiveNameOrExplicitPrefix := func(cell id.Cell) bool {
		return hasName(cell) && snapshot.Trust().IsActive(cell) ||
			strings.HasPrefix(text, cellIDPrefix) && hasPrefix(cell)
	}
	// A full id takes precedence, because a cell chooses its own name.
	var matches []id.Cell
	if _, err := id.ParsePrefix(strings.TrimPrefix(prefix, cellIDPrefix)); err != nil { // The past cells may be many.
		matches = FilterByFirstMatch(snapshot.Trust().ActiveCells(), hasName)
	}
	if len(matches) == 0 {
		matches = FilterByFirstMatch(snapshot.Trust().Cells(), hasID, hasActiveNameOrExplicitPrefix, hasName, hasPrefix)
	}
	switch len(matches) {
	case 0:
		cause := api.Errorf(api.NotFound, "no cell has the name or id %.80q", text)
		return id.Cell{}, api.WithHint(cause, api.HintListCells)
	case 1:
		return matches[0], nil
	}
	list := FormatList(matches, func(cell id.Cell) string {
		return cell.Short() + " (" + GetCellName(snapshot, cell) + ")"
	})
	return id.Cell{}, api.Errorf(api.Ambiguous, "%.80q matches several cells, so give an id: %s", text, list)
}

// FindActiveMember is FindCell for a cell that must be an active member.
func FindActiveMember(snapshot *ledger.Snapshot, text string) (id.Cell, error) {
	cell, err := FindCell(snapshot, text)
	if err != nil {
		return id.Cell{}, err
	}
	if snapshot.Trust().GetRole(cell) == identity.RoleGuest {
		const format = "%s is a guest, which only gets what is in its memories; name a member"
		return id.Cell{}, api.Errorf(api.Conflict, format, GetCellName(snapshot, cell))
	}
	return cell, CheckRecipient(snapshot, cell)
}

// CheckRecipient fails unless cell is an active member or guest.
func CheckRecipient(snapshot *ledger.Snapshot, cell id.Cell) error {
	var state string
	switch member := snapshot.Trust().Member(cell); {
	case member.IsRevoked():
		state = "is revoked"
	case !member.IsActive():
		state = "is no longer in the fleet"
	case member.Role == identity.RoleReporter:
		state = "is a reporter"
	default:
		return nil
	}
	return api.Errorf(api.Conflict, "%s %s, so it cannot be a recipient; omit it", GetCellName(snapshot, cell), state)
}

// FindOptionalCell is FindCell, but returns zero for an empty text.
func FindOptionalCell(snapshot *ledger.Snapshot, text string) (id.Cell, error) {
	if text == "" {
		return id.Cell{}, nil
	}
	return FindCell(snapshot, text)
}

// FindCreatura resolves a creatura's id, or one of its cells.
func FindCreatura(snapshot *ledger.Snapshot, text string) (id.Creatura, error) {
	var creatura id.Creatura
	if creatura.UnmarshalText([]byte(text)) == nil {
		return creatura, nil
	}
	cell, err := FindCell(snapshot, text)
	if err != nil {
		return id.Creatura{}, err
	}
	return snapshot.Trust().Member(cell).Creatura, nil
}

// ListCreaturaCells returns the active cells of creatura.
func ListCreaturaCells(snapshot *ledger.Snapshot, creatura id.Creatura) []id.Cell {
	return slices.DeleteFunc(snapshot.Trust().ActiveCells(), func(cell id.Cell) bool {
		return snapshot.Trust().Member(cell).Creatura != creatura
	})
}

// NewAuthor describes actor of cell, whose name is cellName.
func NewAuthor(cellName string, cell id.Cell, actor memory.Actor) api.Author {
	handle := work.ShortenSession(actor.Session)
	author := api.Author{Name: cellName, Cell: cell, Machine: cellName, Worker: handle, Actor: actor}
	author.IsGuest = strings.HasPrefix(cellName, api.GuestPrefix)
	if handle != "" {
		author.Name = handle + "@" + cellName
	}
	return author
}

// GetAuthor describes actor of cell.
func GetAuthor(snapshot *ledger.Snapshot, cell id.Cell, actor memory.Actor) api.Author {
	return describeAuthor(snapshot, GetCellName(snapshot, cell), cell, actor)
}

// describeAuthor is NewAuthor from the point of view of the cell that reads snapshot.
func describeAuthor(snapshot *ledger.Snapshot, cellName string, cell id.Cell, actor memory.Actor) api.Author {
	author := NewAuthor(cellName, cell, actor)
	if self := snapshot.Self(); snapshot.Trust().GetRole(self) == identity.RoleGuest {
		author.IsGuest = cell != self // To a guest's agents, the host fleet is the outside.
	}
	return author
}

// NameCache reads each cell's name once, for listings.
type NameCache struct {
	snapshot *ledger.Snapshot
	names    map[id.Cell]string
	// activeCells is loaded on first use.
	activeCells []id.Cell
}

// NewNameCache returns a cache that is valid as long as snapshot.
func NewNameCache(snapshot *ledger.Snapshot) *NameCache {
	return &NameCache{snapshot: snapshot, names: map[id.Cell]string{}}
}

// GetCellName is the cached form of the function GetCellName.
func (c *NameCache) GetCellName(cell id.Cell) string {
	if c.names[cell] == "" {
		c.names[cell] = GetCellName(c.snapshot, cell)
	}
	return c.names[cell]
}

// GetAuthor is the cached form of the function GetAuthor.
func (c *NameCache) GetAuthor(cell id.Cell, actor memory.Actor) api.Author {
	return describeAuthor(c.snapshot, c.GetCellName(cell), cell, actor)
}

// GetDistinctName returns a cell's name, with its short id if another cell that is not revoked has that name too.
func (c *NameCache) GetDistinctName(cell id.Cell) string {
	name := c.GetCellName(cell)
	if c.activeCells == nil {
		c.activeCells = c.snapshot.Trust().ActiveCells()
	}
	for _, other := range c.activeCells {
		if other != cell && c.GetCellName(other) == name {
			return FormatCell(c.snapshot, cell)
		}
	}
	return name
}
