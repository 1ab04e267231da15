package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"creatura/ledger"
	"creatura/node/api"
)

// Router maps method names to handlers. Every handler must be registered before the first Dispatch.
type Router struct {
	// Version and LogPath appear in errors.
	Version string
	LogPath string
	Log     *slog.Logger
	// OnRequest runs before each handler.
	OnRequest func(*Call)

	routes map[string]route
}

type route struct {
	handle func(context.Context, *Call) (any, error)
	// hasUpload is set if the handler reads the connection itself.
	hasUpload bool
}

// Handle registers the handler of an operation that has only a request and a response.
func (r *Router) Handle[Req, Res any](method api.Method[Req, Res], handler func(context.Context, Req) (Res, error)) {
	r.HandleStream(method, func(ctx context.Context, req Req, _ *Call) (Res, error) { return handler(ctx, req) })
}

// StreamHandler is a handler that transfers data or progress items through its Call.
type StreamHandler[Req, Res any] func(context.Context, Req, *Call) (Res, error)

// HandleStream registers the handler of an operation that sends a download or progress before its response.
func (r *Router) HandleStream[Req, Res any](method api.Method[Req, Res], handler StreamHandler[Req, Res]) {
	r.addRoute(string(method), route{handle: handler.decodeAndRun})
}

// HandleUpload registers the handler of an operation whose request is followed by an upload.
func (r *Router) HandleUpload[Req, Res any](method api.Method[Req, Res], handler StreamHandler[Req, Res]) {
	r.addRoute(string(method), route{handle: handler.decodeAndRun, hasUpload: true})
}

// HandleListing registers the handler of an operation that yields any number of items.
func (r *Router) HandleListing[Req, Item any](
	method api.Listing[Req, Item], handler func(context.Context, Req, func(Item) error) error,
) {
	r.HandleStream(api.Method[Req, api.None](method), func(ctx context.Context, req Req, call *Call) (api.None, error) {
		sendItem := func(item Item) error { return api.WriteJSONFrame(call.writer, api.TagItem, item) }
		return api.None{}, handler(ctx, req, sendItem)
	})
}

func (h StreamHandler[Req, Res]) decodeAndRun(ctx context.Context, call *Call) (any, error) {
	var req Req
	if err := json.Unmarshal(call.Params, &req); err != nil {
		return nil, api.Errorf(api.Usage, "malformed request: %v", err)
	}
	return h(ctx, req, call)
}

func (r *Router) addRoute(method string, added route) {
	if _, exists := r.routes[method]; exists {
		panic("duplicate route for method " + method)
	}
	if r.routes == nil {
		r.routes = map[string]route{}
	}
	r.routes[method] = added
}

// ListMethods returns the registered method names, sorted.
func (r *Router) ListMethods() []string { return slices.Sorted(maps.Keys(r.routes)) }

// Dispatch runs the handler of call. A panic fails only that call.
func (r *Router) Dispatch(ctx context.Context, call *Call) (any, error) {
	response, err := r.runHandler(ctx, call)
	if panicErr, ok := errors.AsType[*ledger.PanicError](err); ok {
		r.Log.Error("a handler panicked", "method", call.Method, "error", panicErr, "stack", string(panicErr.Stack))
		return nil, fmt.Errorf("%w; the node is still running, and %s has the details", err, r.LogPath)
	}
	if errors.Is(err, ledger.ErrRecovering) {
		return nil, api.WithHint(err, api.HintRecoverCell)
	}
	return response, err
}

func (r *Router) runHandler(ctx context.Context, call *Call) (_ any, err error) {
	defer ledger.RecoverPanic(&err)
	matched, found := r.routes[call.Method]
	if !found {
		cause := api.Errorf(api.Failed, "the running node (%s) has no operation %.40q", r.Version, call.Method)
		return nil, api.WithHint(cause, api.HintRestartNode)
	}
	r.OnRequest(call)
	return matched.handle(context.WithValue(ctx, callKey{}, call), call)
}
