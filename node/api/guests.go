package api

import (
	"strings"

	"creatura/ledger/memory"
)

const (
	// GuestPrefix starts the displayed name of every guest.
	GuestPrefix = "guest:"
	// GuestLabelSeparator joins the name of a memory and that of its steward, in the label by which a guest refers to
	// it.
	// No memory's name has it.
	GuestLabelSeparator = "@"
	// MinMemoryPrefixLength is the shortest text that is tried as a memory's id. A shorter one, such as "db", is more
	// likely the name of a memory that this cell cannot read.
	MinMemoryPrefixLength = 4
)

// GuestRoute determines whether an operation also goes to the nodes of a home's guest cells.
type GuestRoute int

// The routes.
const (
	RouteNone       GuestRoute = iota
	RouteByMemory              // to the one node that has the memory
	RouteUntilFound            // to each node, until one does not respond with NotFound
	RouteToAll                 // to every node; the response is a list
)

// GetGuestRoute returns the route of a request and, for RouteByMemory, the memory that it names.
func GetGuestRoute(request any) (route GuestRoute, memoryName string) {
	switch request := request.(type) {
	case NoteRequest:
		memoryName, _, _ = strings.Cut(strings.TrimSpace(request.Ref), "/")
		return RouteByMemory, memoryName
	case ChannelRequest:
		return routeByChannel(request.Ref)
	case PostRequest:
		return routeByChannel(request.Ref)
	case ReadRequest:
		return routeByChannel(request.Ref)
	case ShareRequest:
		return routeByChannel(request.Channel)
	case WaitRequest:
		if len(request.Refs) > 0 {
			return routeByChannel(request.Refs[0])
		}
	case Shown:
		return RouteByMemory, request.Memory.String()
	case FileRequest, ReadersRequest:
		return RouteUntilFound, ""
	case MemoriesRequest, ChannelsRequest:
		return RouteToAll, ""
	case SearchRequest:
		if request.Cell == "" && request.Repo == "" {
			return RouteToAll, ""
		}
	case FilesRequest:
		if request.Claim == "" {
			return RouteToAll, ""
		}
	}
	return RouteNone, ""
}

func routeByChannel(ref string) (GuestRoute, string) {
	memoryName, _, hasMemory := strings.Cut(strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(ref), "#")), "/")
	if !hasMemory || memoryName == memory.FleetName {
		return RouteNone, ""
	}
	return RouteByMemory, memoryName
}
