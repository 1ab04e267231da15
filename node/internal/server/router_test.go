package server

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"creatura/node/api"
)

func newTestRouter() *Router {
	return &Router{Log: slog.New(slog.DiscardHandler), OnRequest: func(*Call) {}}
}

func TestHandlerPanicFailsOnlyItsCall(t *testing.T) {
	router := newTestRouter()
	router.Handle(api.Heartbeat, func(context.Context, api.None) (api.Entry, error) { panic("a fault in a handler") })

	_, err := router.Dispatch(t.Context(), &Call{Method: string(api.Heartbeat), Params: []byte("{}")})
	if err == nil || !strings.Contains(err.Error(), "a fault in a handler") {
		t.Errorf("Dispatch returned %v, expected the panic value", err)
	}
}

func TestUnknownMethodSuggestsRestart(t *testing.T) {
	_, err := newTestRouter().Dispatch(t.Context(), &Call{Method: "from-a-later-version"})
	if err == nil || api.AsError(err).Hint.Action != api.HintRestartNode {
		t.Errorf("Dispatch returned %#v, expected the hint %s", err, api.HintRestartNode)
	}
}

func TestMalformedParametersAreUsageError(t *testing.T) {
	router := newTestRouter()
	router.Handle(api.Warn, func(context.Context, api.WarnRequest) (api.Entry, error) { return api.Entry{}, nil })

	_, err := router.Dispatch(t.Context(), &Call{Method: string(api.Warn), Params: []byte(`{"text":1}`)})
	if !api.HasCode(err, api.Usage) {
		t.Errorf("Dispatch returned %v, expected a usage error", err)
	}
}
