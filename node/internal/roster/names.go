package roster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
)

// GetOwnName returns this cell's current name.
func (s *Service) GetOwnName(snapshot *ledger.Snapshot) string {
	if hello := snapshot.Work.GetHello(s.DB.Self()); hello != nil {
		return hello.Name
	}
	return s.Self.InitialName
}

// isNameTaken reports whether an active cell on another vessel than vessel has name, ignoring case. A cell on the same
// vessel is usually one that a new cell replaces.
func isNameTaken(snapshot *ledger.Snapshot, name string, vessel id.Vessel) bool {
	return slices.ContainsFunc(snapshot.Trust().ActiveCells(), func(cell id.Cell) bool {
		isElsewhere := snapshot.Trust().Member(cell).Vessel != vessel
		return isElsewhere && lookup.HasName(snapshot, cell, name)
	})
}

// ChooseDistinctName returns name for a new cell on vessel, with a number if another computer has it.
func ChooseDistinctName(snapshot *ledger.Snapshot, name string, vessel id.Vessel) string {
	candidate := name
	for number := 2; isNameTaken(snapshot, candidate, vessel); number++ {
		suffix := fmt.Sprint("-", number)
		candidate = strings.ToValidUTF8(name[:min(len(name), api.MaxNameBytes-len(suffix))], "") + suffix
	}
	return candidate
}

// renameCell appends a Hello with another name. Every version shows the name in a cell's newest one.
func (s *Service) renameCell(ctx context.Context, req api.RenameRequest) (api.Cell, error) {
	name := strings.TrimSpace(req.Name)
	if err := home.ValidateName(name); err != nil {
		return api.Cell{}, err
	}
	if strings.EqualFold(name, "all") || strings.EqualFold(name, "person") {
		return api.Cell{}, api.Errorf(api.Usage, "%q cannot be a cell's name, because it is a reserved mention", name)
	}
	_, err := s.DB.Write(ctx, func(tx *ledger.Tx) (api.None, error) {
		if s.GetOwnName(&tx.Snapshot) == name {
			return api.None{}, nil
		}
		if role := s.DB.Role(); role.IsRestricted() {
			return api.None{}, api.Errorf(api.Conflict, "a %s keeps the name under which it joined", role)
		}
		if isNameTaken(&tx.Snapshot, name, tx.Trust().Member(s.DB.Self()).Vessel) {
			cause := api.Errorf(api.Conflict, "another computer is named %q; choose another name", name)
			return api.None{}, api.WithHint(cause, api.HintListCells)
		}
		var addrs []string
		if previous := tx.Work.GetHello(s.DB.Self()); previous != nil {
			addrs = previous.Addrs
		}
		_, err := tx.Append(s.newHello(&tx.Snapshot, name, addrs), database.Now())
		return api.None{}, err
	})
	if err != nil {
		return api.Cell{}, err
	}
	return s.GetCell(s.DB.Self())
}
