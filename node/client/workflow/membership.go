package workflow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"creatura/gossip"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/home"
)

// CreateJoinRequest returns the home's pending cell and its signed request to join a fleet. If creatura is not nil,
// the cell asks to belong to that existing creatura.
func (r *Runner) CreateJoinRequest(
	ctx context.Context, name string, creatura *id.Creatura,
) (*home.Cell, []byte, error) {
	cell, err := r.Home.CreateJoinRequest(ctx, name, creatura)
	if err != nil {
		return nil, nil, err
	}
	signedRequest, err := cell.Request.Sign(cell.Keys)
	if err != nil {
		return nil, nil, err
	}
	return cell, signedRequest, nil
}

// AcceptEndorsement completes the home's pending join request with the owner's sealed response, and starts the node.
func (r *Runner) AcceptEndorsement(ctx context.Context, sealedResponse []byte) (api.Endorsement, error) {
	cell, err := r.Home.OpenJoinResponse(sealedResponse)
	if errors.Is(err, home.ErrNoRequest) {
		return api.Endorsement{}, err
	}
	if err != nil {
		const nextStep = "run `creatura cell request` here and have that file endorsed"
		return api.Endorsement{}, fmt.Errorf("the endorsement was refused: %w; %s", err, nextStep)
	}
	question := fmt.Sprintf("Did the owner's computer show the fingerprint %s?", computeFingerprint(cell))
	if !r.UI.Confirm(question, true) {
		return api.Endorsement{}, errors.New("not joined; if the fingerprints differ, a file was replaced in " +
			"transit, so transfer the files another way")
	}
	return r.activateCell(ctx, cell)
}

// Join redeems an invite token, makes the new cell the home's, and starts the node.
func (r *Runner) Join(ctx context.Context, encodedToken, name string) (api.Endorsement, error) {
	token, err := gossip.ParseToken(encodedToken)
	if err != nil {
		return api.Endorsement{}, api.Errorf(api.Usage, "%v", err)
	}
	terms := token.GetTerms()
	if terms.Role == identity.RoleGuest {
		return r.joinAsGuest(ctx, token, name)
	}
	if err := r.confirmRejoin(ctx, terms); err != nil {
		return api.Endorsement{}, err
	}
	return r.joinFleet(ctx, token, name)
}

// JoinIfNeeded is Join for a token in the environment. It does nothing, and returns false, if the home's cell is active
// or in another fleet.
func (r *Runner) JoinIfNeeded(ctx context.Context, encodedToken, name string) (api.Endorsement, bool, error) {
	token, err := gossip.ParseToken(encodedToken)
	if err != nil {
		return api.Endorsement{}, false, api.Errorf(api.Usage, "%s: %v", home.InviteVariable, err)
	}
	if token.GetTerms().Role == identity.RoleGuest {
		return api.Endorsement{}, false, api.Errorf(
			api.Usage,
			"%s is a guest's invite; use `creatura join`",
			home.InviteVariable,
		)
	}
	if r.Home.HasCell() {
		_, _ = r.Call(ctx, api.Sync, api.None{}) // The cell may have been retired while it was offline.
		self, err := r.Call(ctx, api.WhoAmI, api.None{})
		if err == nil && self.Owner != token.GetTerms().Fleet {
			r.UI.PrintWarning(fmt.Sprintf("%s is ignored, because this home is in another fleet.", home.InviteVariable))
		}
		if err != nil || self.Owner != token.GetTerms().Fleet || self.IsRevoked || isUsable(self) {
			return api.Endorsement{Cell: self}, false, err
		}
	}
	endorsement, err := r.Join(ctx, encodedToken, name)
	return endorsement, err == nil, err
}

func isUsable(self api.Cell) bool { return self.IsActive() && !self.IsOnOtherHardware }

// joinAsGuest creates the cell in a home of its own, so that the computer stays in its fleet.
func (r *Runner) joinAsGuest(ctx context.Context, token gossip.Invite, name string) (api.Endorsement, error) {
	if self, err := r.Home.DescribeCell(); err == nil && self.Owner == token.GetTerms().Fleet {
		const message = "this computer is in that fleet already; the memory's steward can add it with `creatura memory share`"
		return api.Endorsement{}, api.Errorf(api.Conflict, message)
	}
	guestHome, err := r.Home.CreateGuestHome(token.GetTerms().ID)
	if err != nil {
		return api.Endorsement{}, err
	}
	guest := &Runner{Home: guestHome, Client: r.Client.WithHome(guestHome), UI: r.UI}
	defer guest.Client.Close()
	if guestHome.HasCell() {
		return api.Endorsement{}, api.Errorf(api.Conflict, "this computer has used that invite already")
	}
	endorsement, err := guest.joinFleet(ctx, token, name)
	if err != nil {
		return api.Endorsement{}, err
	}
	if _, err := guest.Call(ctx, api.Sync, api.None{}); err != nil {
		r.UI.PrintWarning(fmt.Sprintf("The memory has not arrived yet: %v.", err))
	}
	endorsement.Memories, err = guest.Call(ctx, api.ListMemories, api.MemoriesRequest{})
	return endorsement, err
}

func (r *Runner) joinFleet(ctx context.Context, token gossip.Invite, name string) (api.Endorsement, error) {
	pendingCell, signedRequest, err := r.CreateJoinRequest(ctx, name, token.GetTerms().Creatura)
	if err != nil {
		return api.Endorsement{}, err
	}
	cell, err := r.redeemInvite(ctx, token, pendingCell, signedRequest)
	if err != nil {
		return api.Endorsement{}, fmt.Errorf("not joined: %w", err)
	}
	return r.activateCell(ctx, cell)
}

// confirmRejoin asks before a usable cell is replaced, unless it is alone in its fleet and joins another as a member.
func (r *Runner) confirmRejoin(ctx context.Context, terms gossip.InviteTerms) error {
	self, err := r.Home.DescribeCell()
	if err != nil || self.IsOnOtherHardware {
		return nil //nolint:nilerr // The home has no cell to lose.
	}
	isDemotion := self.Role == identity.RoleMember && terms.Role == identity.RoleReporter
	if current, err := r.Call(ctx, api.WhoAmI, api.None{}); err == nil && !current.IsActive() {
		return nil
	}
	if self.Owner != terms.Fleet && !isDemotion {
		return r.confirmFleetChange(ctx, self)
	}
	if self.Owner != terms.Fleet {
		if r.UI.Confirm("This invite is for a reporter, which reads nothing. Set this home's own fleet aside?", false) {
			return nil
		}
		const message = "the invite is for a reporter, and would set this home's own fleet aside; give another --home, or --yes"
		return api.Errorf(api.Conflict, message)
	}
	if r.UI.Confirm("This home is in that fleet already. Replace its cell with a new one?", false) {
		return nil
	}
	return api.Errorf(api.Conflict,
		"this home is in that fleet already, as %s; if that cell is revoked, pass --yes to replace it", self.Name)
}

// confirmFleetChange asks a person before self is taken away from the other members of its fleet.
func (r *Runner) confirmFleetChange(ctx context.Context, self api.Cell) error {
	cells, _ := r.Call(ctx, api.ListCells, api.CellsRequest{}) // A home whose node cannot start must be able to join.
	var otherNames []string
	for _, cell := range cells {
		if cell.IsOtherMember() {
			otherNames = append(otherNames, cell.Name)
		}
	}
	if len(otherNames) == 0 {
		return nil
	}
	situation := "This computer is in a fleet with " + strings.Join(otherNames, ", ")
	if self.HasOwnerKey {
		situation += ", and has its owner's key"
	}
	if r.UI.Confirm(situation+". Set that fleet aside, and join the other?", true) {
		return nil
	}
	return errors.New("nothing was changed; to add the other computer to this fleet, " +
		"run `creatura invite` on this fleet's owner's computer, and `creatura join` on the other")
}

func (r *Runner) redeemInvite(
	ctx context.Context, token gossip.Invite, pendingCell *home.Cell, signedRequest []byte,
) (*home.Cell, error) {
	sealedResponse, err := token.Redeem(ctx, pendingCell.Keys, signedRequest)
	if err != nil {
		return nil, err
	}
	cell, err := r.Home.OpenJoinResponse(sealedResponse)
	if err != nil {
		return nil, err
	}
	return cell, token.CheckResponse(&cell.JoinResponse)
}

func computeFingerprint(cell *home.Cell) string {
	return cell.Request.Fingerprint(cell.JoinResponse.GetOwnerKeys().Current())
}

// activateCell installs an endorsed cell in the home, and starts the node.
func (r *Runner) activateCell(ctx context.Context, cell *home.Cell) (api.Endorsement, error) {
	self, err := r.replaceCell(ctx, func() (string, error) { return r.Home.InstallCell(ctx, cell) })
	if err != nil {
		return api.Endorsement{}, err
	}
	return api.Endorsement{Cell: self, Fingerprint: computeFingerprint(cell)}, nil
}

// RestoreOwner installs the owner's keys from backup, and starts the node. Unless the home is in that fleet already,
// it gets a new cell with the given name.
func (r *Runner) RestoreOwner(ctx context.Context, backup *home.Backup, name string) (api.Cell, error) {
	return r.replaceCell(ctx, func() (string, error) { return r.Home.Restore(ctx, backup, name) })
}

// replaceCell calls install while no node is running, and then starts one. install returns the directory to which it
// moved the previous cell, if there was one.
func (r *Runner) replaceCell(ctx context.Context, install func() (string, error)) (api.Cell, error) {
	unlock, _, err := r.Client.StopAndLock(ctx)
	if err != nil {
		return api.Cell{}, err
	}
	previousDirectory, err := install()
	unlock()
	if err != nil {
		return api.Cell{}, err
	}
	if previousDirectory != "" {
		r.UI.PrintNotice("The previous cell was set aside in %s, where `--home` still opens it.", previousDirectory)
	}
	return r.Call(ctx, api.WhoAmI, api.None{})
}
