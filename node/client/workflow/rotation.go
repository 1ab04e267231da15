package workflow

import (
	"context"

	"creatura/node/api"
	"creatura/node/client"
)

// RotateOwner creates a new owner key in the home, and restarts the node under it.
func (r *Runner) RotateOwner(ctx context.Context, request api.RotateRequest) (api.OwnerKey, error) {
	key, err := r.CallWithConfirmation(ctx, api.RotateOwner, &request, &request.IsConfirmed, "Replace the owner key")
	if err != nil {
		return api.OwnerKey{}, err
	}
	return key, restartNode(ctx, r.Client)
}

// AcceptOwner makes the home's cell, or else one of its guest cells, trust the owner key with fingerprint.
func (r *Runner) AcceptOwner(ctx context.Context, fingerprint string) (api.OwnerKey, error) {
	var firstErr error
	for _, node := range append([]*client.Client{r.Client}, r.Client.ListGuestClients()...) {
		key, err := client.Call(ctx, node, api.AcceptOwner, api.AcceptOwnerRequest{Fingerprint: fingerprint})
		if err == nil {
			return key, restartNode(ctx, node)
		}
		if !api.HasCode(err, api.NotFound) && !api.HasCode(err, api.NoCell) {
			return api.OwnerKey{}, err
		}
		if firstErr == nil || api.HasCode(firstErr, api.NoCell) {
			firstErr = err
		}
	}
	return api.OwnerKey{}, firstErr
}

func restartNode(ctx context.Context, node *client.Client) error {
	if _, err := node.Stop(ctx); err != nil {
		return err
	}
	_, err := client.Call(ctx, node, api.WhoAmI, api.None{})
	return err
}
