package hook

import (
	"context"
	"fmt"

	"creatura/cmd/internal/hosts"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/home"
	"creatura/node/spool"
)

// answerProbe tells doctor whether this process can deliver an event. It records nothing and starts no node.
func (inv *invocation) answerProbe(ctx context.Context, token string) {
	cellHome, err := home.Find(inv.options.home)
	if err == nil {
		err = checkDelivery(ctx, cellHome)
	}
	response := hosts.ProbeResponse{Token: token, Home: string(cellHome)}
	if err != nil {
		response.Error = err.Error()
	}
	_ = inv.writeResponse(response) // Doctor reports a missing response.
}

func checkDelivery(ctx context.Context, cellHome home.Home) error {
	if err := spool.Spool(cellHome.SpoolDirectory()).CheckWritable(); err != nil {
		return fmt.Errorf("write to the spool: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := client.Call(ctx, client.New(cellHome, nil), api.GetStatus, api.None{}); err != nil {
		return fmt.Errorf("call the node: %w", err)
	}
	return nil
}
