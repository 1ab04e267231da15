package client

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/home"
)

// A guest cell has a home and a node of its own. The client of the enclosing home sends it the operations on its
// memories, so that every interface offers them beside the fleet's own.

// Home returns the home whose node the client calls.
func (c *Client) Home() home.Home { return c.home }

// WithHome returns a new client for the node of h, which it starts as c would.
func (c *Client) WithHome(h home.Home) *Client { return New(h, c.program) }

// ListGuestClients returns a client for each guest home. Close closes them too.
func (c *Client) ListGuestClients() []*Client {
	guestHomes := c.home.ListGuestHomes()
	c.mu.Lock()
	defer c.mu.Unlock()
	var clients []*Client
	for _, guestHome := range guestHomes {
		index := slices.IndexFunc(c.guestClients, func(guest *Client) bool { return guest.home == guestHome })
		if index < 0 {
			index = len(c.guestClients)
			c.guestClients = append(c.guestClients, c.WithHome(guestHome))
		}
		clients = append(clients, c.guestClients[index])
	}
	return clients
}

// invokeRouted runs op on the node that has its subject.
func (c *Client) invokeRouted(ctx context.Context, op operation) error {
	route, memoryName := api.GetGuestRoute(op.params)
	if route == api.RouteNone {
		return c.invoke(ctx, op)
	}
	guests := c.ListGuestClients()
	switch {
	case len(guests) == 0:
		return c.invoke(ctx, op)
	case route == api.RouteToAll:
		return c.invokeOnAll(ctx, op, guests)
	case route == api.RouteUntilFound:
		return c.invokeUntilFound(ctx, op, guests)
	}
	target, err := c.FindMemoryClient(ctx, memoryName)
	if err != nil {
		return err
	}
	return target.invoke(ctx, op)
}

// invokeOnAll concatenates the responses, which are slices. A guest home that fails causes only a warning.
func (c *Client) invokeOnAll(ctx context.Context, op operation, guests []*Client) error {
	combined := reflect.ValueOf(op.response).Elem()
	combined.Set(reflect.MakeSlice(combined.Type(), 0, 0))
	if err := c.invoke(ctx, op); err != nil && !api.HasCode(err, api.NoCell) {
		return err
	}
	for _, guest := range guests {
		response := reflect.New(combined.Type())
		op.response = response.Interface()
		if err := guest.invoke(ctx, op); err != nil {
			reportWarningText(ctx, fmt.Sprintf("The guest home %s is not listed: %v.", guest.home, err))
			continue
		}
		combined.Set(reflect.AppendSlice(combined, response.Elem()))
	}
	if request, isSearch := op.params.(api.SearchRequest); isSearch {
		combined.Set(reflect.ValueOf(mergeHits(combined.Interface().([]api.Hit), request.Limit)))
	}
	return nil
}

// mergeHits gives the concatenated hits of several nodes the order and the limit that one node applies.
func mergeHits(hits []api.Hit, limit int) []api.Hit {
	slices.SortStableFunc(hits, func(a, b api.Hit) int { return b.Time.Compare(a.Time) })
	return hits[:min(len(hits), max(cmp.Or(limit, api.DefaultHitCount), 0))]
}

func (c *Client) invokeUntilFound(ctx context.Context, op operation, guests []*Client) error {
	ownErr := c.invoke(ctx, op)
	if !api.HasCode(ownErr, api.NotFound) && !api.HasCode(ownErr, api.NoCell) {
		return ownErr
	}
	for _, guest := range guests {
		err := guest.invoke(ctx, op)
		if !api.HasCode(err, api.NotFound) {
			return err
		}
		if api.HasCode(ownErr, api.NoCell) {
			ownErr = err
		}
	}
	return ownErr
}

// FindMemoryClient returns the client of the home that has the memory with a name, label or id. The home's own memories
// take precedence, so that no text goes to another fleet by mistake. If no home has it, it returns c.
func (c *Client) FindMemoryClient(ctx context.Context, name string) (*Client, error) {
	if name == memory.FleetName {
		return c, nil
	}
	own, err := c.findMemories(ctx, name)
	if len(own) > 0 || err != nil && !api.HasCode(err, api.NoCell) {
		return c, err
	}
	selected := c
	var best api.Memory
	for _, guest := range c.ListGuestClients() {
		matches, err := guest.findMemories(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if best.IsReadable && match.IsReadable && best.ID != match.ID {
				const format = "%.80q matches memories of several fleets, so give an id: %s, %s"
				return nil, api.Errorf(api.Ambiguous, format, name, best.ID.Short(), match.ID.Short())
			}
			if selected == c || match.IsReadable && !best.IsReadable || match.IsWritable {
				selected, best = guest, match
			}
		}
	}
	return selected, nil
}

func (c *Client) findMemories(ctx context.Context, name string) ([]api.Memory, error) {
	var memories []api.Memory
	op := operation{method: string(api.ListMemories), params: api.MemoriesRequest{All: true}, response: &memories}
	if err := c.invoke(ctx, op); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(memories, func(candidate api.Memory) bool {
		bareName, _, _ := strings.Cut(candidate.Name, api.GuestLabelSeparator)
		isPrefix := len(name) >= api.MinMemoryPrefixLength && strings.HasPrefix(candidate.ID.String(), name)
		return !isPrefix && (name == "" || name != candidate.Name && name != bareName)
	}), nil
}
