package inbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"creatura/gossip/rpc"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/controlkey"
	"creatura/node/internal/lookup"
	"creatura/node/workers"
)

// The methods that members call on each other. A hub serves neither.
const (
	methodPrompts = "prompts"
	methodAnswer  = "answer"
)

// fetchTimeout bounds how long a cell that does not respond delays the inbox.
const fetchTimeout = 2 * time.Second

// promptsRequest selects the whole prompt of Claim or, if that is zero, the summaries of all prompts.
type promptsRequest struct {
	Claim id.Hash `cbor:"1,keyasint,omitzero"`
}

type promptsResponse struct {
	Prompts []workers.WaitingPrompt `cbor:"1,keyasint"`
	// ControlKey is nil unless the cell accepts answers.
	ControlKey *api.ControlKey `cbor:"2,keyasint,omitempty"`
}

func (s *Service) awaitAnswer(ctx context.Context, req api.AskRequest) (api.Decision, error) {
	if len(codec.Encode(req.Prompt)) > api.MaxPromptBytes {
		return api.Decision{}, api.Errorf(api.Usage, "the prompt exceeds %d bytes", api.MaxPromptBytes)
	}
	// A shutdown must not wait for a dialog. The hook then reports it to the next node.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.DB.Lifecycle.Context(), cancel)()
	return s.Tracker.AwaitAnswer(ctx, req)
}

// HandleRequest serves the request of a member, and reports whether method is one of this service's.
func (s *Service) HandleRequest(ctx context.Context, requester rpc.Peer, method string, body []byte, w io.Writer) bool {
	var response any
	var err error
	switch method {
	case methodPrompts:
		var req promptsRequest
		if err = codec.Decode(body, &req); err == nil {
			response, err = s.listLocalPrompts(req)
		}
	case methodAnswer:
		response, err = true, s.acceptAnswer(ctx, s.Network.GetCell(requester), api.SignedAnswer{Signed: body})
	default:
		return false
	}
	if err != nil {
		failure := api.AsError(err)
		_ = rpc.WriteError(w, &rpc.RemoteError{Code: string(failure.Code), Message: failure.Message})
	} else {
		_ = rpc.WriteResponse(w, response) // The requester sees a failure to write.
	}
	return true
}

func (s *Service) listLocalPrompts(req promptsRequest) (promptsResponse, error) {
	var response promptsResponse
	// An unreadable policy permits nothing, and `control status` reports it.
	if policy, _ := controlkey.LoadPolicy(s.PolicyPath); policy.CanAnswer {
		response.ControlKey = &policy.Key
	}
	err := s.DB.View(func(snapshot *ledger.Snapshot) error {
		for _, waiting := range s.Tracker.ListWaitingPrompts(snapshot) {
			if req.Claim == (id.Hash{}) {
				summary := lookup.TruncateLine(waiting.Prompt.Summary, summaryRuneCount)
				waiting.Prompt = api.Prompt{ID: waiting.Prompt.ID, ToolName: waiting.Prompt.ToolName, Summary: summary}
			} else if req.Claim != waiting.Claim {
				continue
			}
			response.Prompts = append(response.Prompts, waiting)
		}
		return nil
	})
	return response, err
}

// callCell makes a request to another member, over a direct or a relayed connection.
func (s *Service) callCell(ctx context.Context, cell id.Cell, method string, body []byte, response any) error {
	s.Network.ConnectToCell(ctx, cell)
	remotes := s.Network.ListRemotes(ctx)
	for _, member := range slices.Concat(remotes.Direct, remotes.Relayed) {
		if s.Network.GetCell(member) == cell {
			return rpc.Call(ctx, member, method, body, response)
		}
	}
	return errNotConnected
}

var errNotConnected = errors.New("there is no connection to it")

func (s *Service) fetchPrompts(ctx context.Context, cell id.Cell, req promptsRequest) (promptsResponse, error) {
	if cell == s.DB.Self() {
		return s.listLocalPrompts(req)
	}
	if s.DB.Trust().GetRole(cell) == identity.RoleReporter {
		return promptsResponse{}, errors.New("it is a reporter, which takes no requests")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var response promptsResponse
	err := s.callCell(ctx, cell, methodPrompts, codec.Encode(req), &response)
	return response, err
}

// AddSummaries completes the prompts among items with what their cells say.
func (s *Service) AddSummaries(ctx context.Context, items []api.InboxItem) {
	promptsByCell := map[id.Cell][]*api.InboxItem{}
	for i := range items {
		if items[i].IsPrompt() {
			promptsByCell[items[i].Cell] = append(promptsByCell[items[i].Cell], &items[i])
		}
	}
	var fetches sync.WaitGroup
	for cell, prompts := range promptsByCell {
		fetches.Go(func() {
			response, err := s.fetchPrompts(ctx, cell, promptsRequest{})
			for _, item := range prompts {
				response.describeItem(item, err)
			}
		})
	}
	fetches.Wait()
}

// describeItem completes item, and returns its prompt or nil. fetchErr is the error of the request for r.
func (r promptsResponse) describeItem(item *api.InboxItem, fetchErr error) *api.Prompt {
	index := slices.IndexFunc(r.Prompts, func(waiting workers.WaitingPrompt) bool {
		return waiting.Claim == item.Claim && (waiting.Prompt.ID == item.ID || waiting.Prompt.ID == id.Hash{})
	})
	switch {
	case fetchErr != nil:
		item.Limitation = fmt.Sprintf("%s did not say what is asked: %v", item.Name, fetchErr)
		return nil
	case index < 0:
		item.Limitation = "the prompt has just changed"
		return nil
	}
	prompt := &r.Prompts[index].Prompt
	summary := lookup.TruncateLine(prompt.Summary, summaryRuneCount)
	item.Summary = strings.Trim(prompt.ToolName+": "+summary, ": ")
	if item.Kind == api.ItemQuestion && summary != "" {
		item.Summary = summary
	}
	switch {
	case prompt.ID == id.Hash{}:
		item.Limitation = fmt.Sprintf(
			"%s shows all of this prompt, and takes its answer, only in its terminal",
			item.Tool,
		)
	case r.ControlKey == nil:
		item.Limitation = item.Name + " has not enabled answers with `creatura control enable --answer`"
	default:
		item.IsAnswerable = true
	}
	return prompt
}
