// Package notify sends a notice for each new inbox item to the desktop and to outside services.
package notify

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"creatura/ledger/disk"
	"creatura/node/api"
	"creatura/node/internal/database"
	"creatura/node/internal/inbox"
	"creatura/node/internal/lookup"
	"creatura/node/internal/overview"
	"creatura/node/internal/server"
)

const (
	maxDestinationCount = 20
	maxDelay            = 24 * time.Hour
	destinationIDLength = 6
)

// destination is one element of the home's file. Its URL never leaves that file.
type destination struct {
	api.AddDestinationRequest
	ID string `json:"id"`
}

func (d destination) getService() string {
	scheme, _, _ := strings.Cut(d.URL, ":")
	service, _, _ := strings.Cut(scheme, "+")
	return strings.ToLower(service)
}

// Service manages the destinations and sends their notices.
type Service struct {
	DB      *database.DB
	Inbox   *inbox.Service
	Changes *overview.ChangeNotifier
	// Path is the file of destinations.
	Path string

	// mu guards the file and problemByID.
	mu          sync.Mutex
	problemByID map[string]string
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.AddDestination, s.addDestination)
	router.Handle(api.ListDestinations, s.List)
	router.Handle(api.RemoveDestination, s.removeDestination)
	router.Handle(api.TestDestinations, s.testDestinations)
}

func (s *Service) loadDestinations() ([]destination, error) {
	var destinations []destination
	content, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &destinations)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w; delete the file, and add each destination again", s.Path, err)
	}
	return destinations, nil
}

// updateDestinations replaces the file with the result of update.
func (s *Service) updateDestinations(update func([]destination) ([]destination, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	destinations, err := s.loadDestinations()
	if err != nil {
		return err
	}
	if destinations, err = update(destinations); err != nil {
		return err
	}
	content, err := json.Marshal(destinations)
	if err != nil {
		return err
	}
	defer s.Changes.Notify()
	return disk.WriteFile(s.Path, content, 0o600)
}

func (s *Service) describeDestination(d destination) api.Destination {
	s.mu.Lock()
	defer s.mu.Unlock()
	return api.Destination{
		ID:         d.ID,
		Service:    d.getService(),
		Delay:      d.Delay.String(),
		HasDetails: d.HasDetails,
		Kinds:      append([]api.ItemKind{}, d.Kinds...),
		Problem:    s.problemByID[d.ID],
	}
}

func (s *Service) recordAttempt(d destination, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problemByID == nil {
		s.problemByID = map[string]string{}
	}
	delete(s.problemByID, d.ID)
	if err != nil {
		s.problemByID[d.ID] = err.Error()
	}
}

func validateRequest(req api.AddDestinationRequest) error {
	if req.Delay < 0 || req.Delay > maxDelay {
		return api.Errorf(api.Usage, "the delay is %v; it can be 0s to %v", req.Delay, maxDelay)
	}
	for _, kind := range req.Kinds {
		if !slices.Contains(api.ListItemKinds(), kind) {
			return api.Errorf(api.Usage, "there is no kind %.40q; there are %v", kind, api.ListItemKinds())
		}
	}
	return validateURL(req.URL)
}

func (s *Service) addDestination(_ context.Context, req api.AddDestinationRequest) (api.Destination, error) {
	req.URL = strings.TrimSpace(req.URL)
	req.HasDetails = req.HasDetails || req.URL == api.DesktopURL
	if err := validateRequest(req); err != nil {
		return api.Destination{}, err
	}
	added := destination{AddDestinationRequest: req, ID: strings.ToLower(rand.Text()[:destinationIDLength])}
	err := s.updateDestinations(func(destinations []destination) ([]destination, error) {
		if i := slices.IndexFunc(destinations, func(d destination) bool { return d.URL == req.URL }); i >= 0 {
			added.ID = destinations[i].ID
			destinations[i] = added
			return destinations, nil
		}
		if len(destinations) == maxDestinationCount {
			return nil, api.Errorf(api.Conflict, "a home can have %d destinations; remove one", maxDestinationCount)
		}
		return append(destinations, added), nil
	})
	return s.describeDestination(added), err
}

// List returns the destinations, each with the error of its last attempt.
func (s *Service) List(context.Context, api.None) ([]api.Destination, error) {
	destinations, err := s.loadDestinations()
	described := []api.Destination{}
	for _, d := range destinations {
		described = append(described, s.describeDestination(d))
	}
	return described, err
}

// findDestination accepts an empty name if there is only one destination.
func findDestination(destinations []destination, name string) (destination, error) {
	matches := lookup.FilterByFirstMatch(destinations,
		func(d destination) bool { return d.URL == name || d.getService() == name },
		func(d destination) bool { return strings.HasPrefix(d.ID, name) })
	switch len(matches) {
	case 0:
		return destination{}, api.WithHint(
			api.Errorf(api.NotFound, "there is no such destination"),
			api.HintListDestinations,
		)
	case 1:
		return matches[0], nil
	}
	list := lookup.FormatList(matches, func(d destination) string { return d.ID + " (" + d.getService() + ")" })
	return destination{}, api.Errorf(api.Ambiguous, "name one of these destinations by its id: %s", list)
}

func (s *Service) removeDestination(_ context.Context, req api.DestinationRequest) (api.Destination, error) {
	var removed destination
	err := s.updateDestinations(func(destinations []destination) (_ []destination, err error) {
		removed, err = findDestination(destinations, req.Name)
		return slices.DeleteFunc(destinations, func(d destination) bool { return d.ID == removed.ID }), err
	})
	return s.describeDestination(removed), err
}

func (s *Service) testDestinations(ctx context.Context, req api.DestinationRequest) ([]api.Destination, error) {
	destinations, err := s.loadDestinations()
	if err != nil {
		return nil, err
	}
	if req.Name != "" || len(destinations) == 0 {
		selected, err := findDestination(destinations, req.Name)
		if err != nil {
			return nil, err
		}
		destinations = []destination{selected}
	}
	results := make([]api.Destination, len(destinations))
	var sends sync.WaitGroup
	for i, d := range destinations {
		sends.Go(func() {
			s.recordAttempt(d, sendNotice(ctx, d.URL, "This is a test notice."))
			results[i] = s.describeDestination(d)
		})
	}
	sends.Wait()
	return results, nil
}
