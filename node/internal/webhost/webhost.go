// Package webhost starts and stops the server of the web page, and restarts it with the node.
package webhost

import (
	"bufio"
	"context"
	"io"
	"sync"

	"creatura/node/api"
	"creatura/node/internal/lifecycle"
	"creatura/node/internal/server"
	"creatura/node/internal/web"
)

// Service owns the web server.
type Service struct {
	Lifecycle  *lifecycle.Lifecycle
	ConfigPath string

	router   *server.Router
	settings web.Settings
	mu       sync.Mutex
	// running is nil while the page is not served.
	running *web.Server
}

// Register adds the service's routes. The page's calls are dispatched to router too.
func (s *Service) Register(router *server.Router) {
	s.router = router
	s.settings.Path = s.ConfigPath
	router.Handle(api.ServeWeb, s.configureServer)
	router.Handle(api.ListDevices, s.listDevices)
	router.Handle(api.RevokeDevice, s.revokeDevice)
}

func (s *Service) dispatchCall(ctx context.Context, request api.Request, frames io.Writer) (any, error) {
	writer := bufio.NewWriter(frames)
	response, err := s.router.Dispatch(ctx, server.NewCall(request, nil, writer))
	if err != nil {
		return nil, err
	}
	return response, writer.Flush()
}

// startServer requires s.mu. It keeps the running server if it fails.
func (s *Service) startServer(port int) error {
	started, err := web.Start(s.Lifecycle.Context(), port, web.Config{Settings: &s.settings, Call: s.dispatchCall})
	if err != nil {
		return err
	}
	s.running.Close()
	s.running = started
	return nil
}

// Resume starts the server if it was running when the node last stopped.
func (s *Service) Resume() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.settings.Load(); err != nil || s.settings.Port() == 0 {
		return err
	}
	return s.startServer(s.settings.Port())
}

// Close stops the server and keeps its settings.
func (s *Service) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running.Close()
	s.running = nil
}

func (s *Service) configureServer(ctx context.Context, req api.WebRequest) (api.WebAddress, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if req.Stop {
		s.running.Close()
		s.running = nil
		return api.WebAddress{}, s.settings.Remove()
	}
	origin := s.settings.Origin()
	if req.Origin != "" {
		var err error
		if origin, err = web.ParseOrigin(req.Origin); err != nil {
			return api.WebAddress{}, err
		}
	}
	if req.Pair && origin == "" {
		cause := api.Errorf(api.Usage, "the page has no origin at which another device can reach it")
		return api.WebAddress{}, api.WithHint(cause, api.HintSetOrigin)
	}
	if err := s.ensureServer(ctx, req.Port); err != nil {
		return api.WebAddress{}, api.WithHint(err, api.HintChoosePort)
	}
	if origin != s.settings.Origin() {
		if err := s.settings.SetOrigin(origin); err != nil {
			return api.WebAddress{}, err
		}
	}
	address := api.WebAddress{URL: s.running.URL(), Port: s.running.Port, Origin: origin}
	if req.Pair {
		address.PairingURL = s.running.NewPairingURL(origin)
	}
	return address, nil
}

// ensureServer serves on port or, if that is zero, on the previous port unless another program has taken it.
func (s *Service) ensureServer(ctx context.Context, port int) error {
	if s.running != nil && (port == 0 || port == s.running.Port) {
		return nil
	}
	previousPort := s.settings.Port()
	if port == 0 && previousPort != 0 && s.startServer(previousPort) == nil {
		return nil
	}
	hadDevices := len(s.settings.ListDevices()) > 0
	if err := s.startServer(port); err != nil {
		return err
	}
	if hadDevices && s.running.Port != previousPort {
		server.GetCall(ctx).AddWarning("the page has moved to another port, so each device must be paired again")
	}
	return nil
}

func (s *Service) listDevices(context.Context, api.None) ([]api.Device, error) {
	return s.settings.ListDevices(), nil
}

func (s *Service) revokeDevice(_ context.Context, req api.DeviceRequest) (api.Device, error) {
	return s.settings.RevokeDevice(req.ID)
}
