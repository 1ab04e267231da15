package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/multiformats/go-multiaddr"

	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/home"
	"creatura/node/internal/services"
)

const (
	// homeLockTimeout is how long Run waits for the previous node process to release the lock file.
	homeLockTimeout = 30 * time.Second
	// lockAttemptTimeout separates two checks of whether the lock's holder is still serving.
	lockAttemptTimeout = 50 * time.Millisecond
)

// lockHome waits for a node that is shutting down, and fails with home.ErrLocked as soon as the holder responds.
func lockHome(ctx context.Context, cellHome home.Home) (unlock func(), err error) {
	if err := cellHome.RequireCell(); err != nil {
		return nil, err
	}
	if err := cellHome.CheckOwner(); err != nil {
		return nil, err
	}
	holder := client.New(cellHome, nil)
	defer holder.Close()
	deadline := time.Now().Add(homeLockTimeout)
	for {
		unlock, err := cellHome.Lock(ctx, lockAttemptTimeout)
		if !errors.Is(err, home.ErrLocked) || time.Now().After(deadline) {
			return unlock, err
		}
		if _, callErr := client.Call(ctx, holder, api.WhoAmI, api.None{}); callErr == nil {
			cellHome.RemoveStartMarkers()
			return nil, err
		}
	}
}

// loadHome sets the fields of config that come from the files in config.Home.
func loadHome(config *services.Config) error {
	settings, err := config.Home.LoadConfig()
	if err != nil {
		return err
	}
	cell, err := config.Home.LoadCell()
	if err != nil {
		return err
	}
	owner, err := config.Home.LoadOwner()
	if err != nil {
		return err
	}
	if owner != nil && owner.GetOwnerKeys() != cell.JoinResponse.GetOwnerKeys() {
		owner = nil // The key was replaced, or belongs to a fleet whose creation was never completed.
	}
	isOnOwnHardware, err := config.Home.IsOnOwnHardware(cell)
	if err != nil {
		return err
	}
	config.Settings = settings
	config.Cell = cell
	config.Owner = owner
	config.IsOnOtherHardware = !isOnOwnHardware
	return nil
}

func openLedger(config services.Config) (*ledger.Ledger, error) {
	cell := config.Cell
	options := ledger.Options{
		Owner: cell.JoinResponse.GetOwnerKeys(), Self: cell.Keys, HighWaterFile: config.Home.HighWaterPath(),
	}
	if config.IsOnOtherHardware {
		options.SigningErr = home.ErrOtherHardware
	}
	if cell.IsRecovered && config.Owner != nil {
		options.Recovery = config.Owner.Keys
	}
	cellLedger, err := ledger.Open(config.Home.StoreDirectory(), options)
	if err != nil {
		return nil, err
	}
	if err := cellLedger.AcceptJoinResponse(&cell.JoinResponse); err != nil {
		return nil, errors.Join(err, cellLedger.Close())
	}
	return cellLedger, nil
}

func resolveListenAddrs(ctx context.Context, config services.Config) ([]multiaddr.Multiaddr, error) {
	addrTexts := config.Settings.ListenAddrs
	if len(addrTexts) == 0 {
		chosen, err := config.Home.ChooseListenAddrs(ctx)
		if err != nil {
			return nil, err
		}
		addrTexts = chosen
	}
	addrs, err := transport.ParseListenAddrs(addrTexts)
	if err != nil {
		return nil, fmt.Errorf("%w; correct CREATURA_LISTEN or the home's config.toml", err)
	}
	return addrs, nil
}
