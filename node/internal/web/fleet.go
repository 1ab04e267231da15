package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"golang.org/x/sync/errgroup"

	"creatura/node/api"
)

// fleetResponse is the state that every view of the page shares. One request for it replaces four, of which the first
// would have to end before the others start.
type fleetResponse struct {
	// Change is read before the other fields, so a wait for its successor misses no change.
	Change   any `json:"change"`
	Board    any `json:"board"`
	Cells    any `json:"cells"`
	Channels any `json:"channels"`
}

// serveFleet takes the parameters of api.Who.
func (s *Server) serveFleet(w http.ResponseWriter, r *http.Request) {
	whoParams, err := readParams(w, r)
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	response, err := s.loadFleet(r.Context(), whoParams)
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	writeJSON(w, http.StatusOK, response)
}

func (s *Server) loadFleet(ctx context.Context, whoParams json.RawMessage) (fleetResponse, error) {
	callMethod := func(method string, params json.RawMessage, result *any) (err error) {
		*result, err = s.config.Call(ctx, api.Request{Method: method, Params: params}, io.Discard)
		return err
	}
	emptyParams := json.RawMessage("{}")
	var response fleetResponse
	if err := callMethod(string(api.AwaitChange), emptyParams, &response.Change); err != nil {
		return fleetResponse{}, err
	}
	var group errgroup.Group
	group.Go(func() error { return callMethod(string(api.Who), whoParams, &response.Board) })
	group.Go(func() error { return callMethod(string(api.ListCells), emptyParams, &response.Cells) })
	group.Go(func() error { return callMethod(string(api.ListChannels), emptyParams, &response.Channels) })
	err := group.Wait()
	return response, err
}
