package refs

import (
	"strings"
	"testing"

	"creatura/ledger/memory"
	"creatura/node/api"
)

// The client chooses a node by the memory that a reference names, so it must read it as the node does.
func FuzzChannelRefNamesOneMemory(f *testing.F) {
	for _, seed := range []string{" #team", "chats:team", "fleet/chats:team", "shop@desk/chats:a/b", "# shop/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		memoryName, _, hasAddress := strings.Cut(strings.TrimSpace(ExpandChannelRef(text)), "/")
		route, routedName := api.GetGuestRoute(api.ChannelRequest{Ref: text})
		if route == api.RouteNone {
			routedName = memory.FleetName
		}
		if !hasAddress || routedName != memoryName {
			t.Errorf("the node reads the memory %q, and the client %q", memoryName, routedName)
		}
	})
}
