package workflow

import (
	"context"

	"creatura/node/api"
	"creatura/node/client"
)

// Leave takes the home's cell out of its fleet.
func (r *Runner) Leave(ctx context.Context) (api.Departure, error) {
	request := new(api.LeaveRequest)
	return r.CallWithConfirmation(ctx, api.Leave, request, &request.IsConfirmed, "Leave")
}

// LeaveAsGuest takes the guest cell that has memoryName out of its fleet, and archives its home.
func (r *Runner) LeaveAsGuest(ctx context.Context, memoryName string) (api.Departure, error) {
	guest, err := r.Client.FindMemoryClient(ctx, memoryName)
	if err != nil {
		return api.Departure{}, err
	}
	if guest == r.Client {
		cause := api.Errorf(api.NotFound, "this computer is not a guest in a memory named %.80q", memoryName)
		return api.Departure{}, api.WithHint(cause, api.HintListMemories)
	}
	departure, err := client.Call(ctx, guest, api.Leave, api.LeaveRequest{})
	if err != nil {
		return api.Departure{}, err
	}
	if _, err := guest.Stop(ctx); err != nil {
		return api.Departure{}, err
	}
	return departure, r.Home.ArchiveGuestHome(guest.Home())
}
