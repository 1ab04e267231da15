// Package servicetest runs the services on real ledgers in virtual time, without a socket or a mesh.
package servicetest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"testing"
	"testing/synctest"

	"creatura/ledger/codec"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/lifecycle"
	"creatura/node/internal/server"
	"creatura/node/internal/services"
)

// Node is the services of one cell.
type Node struct {
	*services.Services
	Cell      *ledgertest.Cell
	Home      home.Home
	Lifecycle *lifecycle.Lifecycle

	t       *testing.T
	network *fakeNetwork
}

// Run calls test in a synctest bubble, with a node that is the owner of its fleet and is offline.
func Run(t *testing.T, test func(t *testing.T, node *Node)) {
	runFleet(t, []string{"desk"}, func(t *testing.T, nodes []*Node) { test(t, nodes[0]) })
}

// RunPair is Run with two nodes of one fleet, named after the parameters. The first is the owner.
func RunPair(t *testing.T, test func(t *testing.T, desk, laptop *Node)) {
	runFleet(t, []string{"desk", "laptop"}, func(t *testing.T, nodes []*Node) { test(t, nodes[0], nodes[1]) })
}

func runFleet(t *testing.T, names []string, test func(*testing.T, []*Node)) {
	// trust.Backup writes under the user's home directory.
	userHome := t.TempDir()
	t.Setenv("HOME", userHome)
	t.Setenv("USERPROFILE", userHome)
	synctest.Test(t, func(t *testing.T) {
		fleet := ledgertest.NewFleet(t)
		cells := fleet.NewCells(len(names))
		var nodes []*Node
		for i, cell := range cells {
			nodes = append(nodes, newNode(t, fleet, cell, names[i], i == 0))
		}
		ledgertest.SyncAll(cells...)
		test(t, nodes)
	})
}

func newNode(t *testing.T, fleet *ledgertest.Fleet, cell *ledgertest.Cell, name string, isOwner bool) *Node {
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	node := &Node{Cell: cell, Home: home.Home(t.TempDir()), Lifecycle: lifecycle.New(t.Context(), log), t: t}
	node.network = &fakeNetwork{self: cell}
	config := services.Config{
		DB:       &database.DB{Ledger: cell.Ledger, Lifecycle: node.Lifecycle},
		Network:  node.network,
		Log:      log,
		Home:     node.Home,
		Settings: home.Config{FilesLimitBytes: 1 << 20},
		Cell: &home.Cell{
			Keys:         cell.Keys,
			Request:      identity.JoinRequest{Name: name},
			JoinResponse: identity.JoinResponse{Owner: fleet.Owner.Public.Signing, Salt: fleet.Salt},
		},
	}
	if isOwner {
		config.Owner = &home.Owner{Keys: fleet.Owner, Salt: fleet.Salt}
	}
	var err error
	node.Services, err = services.New(config)
	ledgertest.RequireNoError(t, err)
	ledgertest.RequireNoError(t, node.Roster.WriteHello(nil))
	return node
}

// Request is the part of a call besides its parameters.
type Request struct {
	IdempotencyKey string
	IsRetry        bool
	Upload         []byte
}

// Send dispatches a call through the node's router.
func (n *Node) Send[Req, Res any](
	ctx context.Context, method api.Method[Req, Res], params Req, request Request,
) (Res, error) {
	n.t.Helper()
	encoded, err := json.Marshal(params)
	ledgertest.RequireNoError(n.t, err)
	var upload bytes.Buffer
	_, err = api.DataWriter{W: &upload}.Write(request.Upload)
	ledgertest.RequireNoError(n.t, err)
	ledgertest.RequireNoError(n.t, codec.WriteFrame(&upload, api.TagData, nil))

	frame := api.Request{
		Method: string(method), Params: encoded, IdempotencyKey: request.IdempotencyKey, IsRetry: request.IsRetry,
	}
	call := server.NewCall(frame, bufio.NewReader(&upload), bufio.NewWriter(io.Discard))
	response, err := n.Router.Dispatch(ctx, call)
	typed, _ := response.(Res)
	return typed, err
}

// Call returns the response to a call, and ends the test if it fails.
func (n *Node) Call[Req, Res any](method api.Method[Req, Res], params Req) Res {
	n.t.Helper()
	response, err := n.Send(n.t.Context(), method, params, Request{})
	if err != nil {
		n.t.Fatalf("%s failed: %v", method, err)
	}
	return response
}

// RequireError returns the error of a call, and ends the test unless it has the expected code.
func (n *Node) RequireError[Req, Res any](expected api.Code, method api.Method[Req, Res], params Req) api.Error {
	n.t.Helper()
	_, err := n.Send(n.t.Context(), method, params, Request{})
	if !api.HasCode(err, expected) {
		n.t.Fatalf("%s returned the error %#v, expected the code %s", method, err, expected)
	}
	return *api.AsError(err)
}

// AssertEqual fails the test unless actual equals expected.
func AssertEqual[T comparable](t *testing.T, subject string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %v, expected %v", subject, actual, expected)
	}
}
