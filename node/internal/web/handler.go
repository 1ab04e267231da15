package web

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"creatura/node/api"
)

// allowedMethods lets the page read, post messages, offer tasks, and pass on commands that the control key has signed.
// It cannot change trust, access or the control policy, or pair another device.
var allowedMethods = []string{
	string(api.AwaitChange),
	string(api.Who),
	string(api.ListCells),
	string(api.GetStatus),
	string(api.Show),
	string(api.GetClaimHistory),
	string(api.GetTimeline),
	string(api.GetActivity),
	string(api.GetUsage),
	string(api.ListTurns),
	string(api.Search),
	string(api.ListInbox),
	string(api.GetInboxItem),
	string(api.DismissItems),
	string(api.SendAnswer),
	string(api.ListChannels),
	string(api.Read),
	string(api.MarkShown),
	string(api.MarkAllRead),
	string(api.Post),
	string(api.ListTasks),
	string(api.AddTask),
	string(api.WithdrawTask),
	string(api.ListRunOffers),
	string(api.PrepareRun),
	string(api.AddRun),
	string(api.ListMemories),
	string(api.ListNotes),
	string(api.GetNote),
	string(api.ListFiles),
	string(api.FindFile),
	string(api.ListDevices),
	string(api.RevokeDevice),
}

// staticFileTypes has the media type of each file of the bundle that is served as it is. The system's own table of
// types may lack them.
var staticFileTypes = map[string]string{
	"manifest.webmanifest": "application/manifest+json",
	"licenses.txt":         "text/plain; charset=utf-8",
	"icon.svg":             "image/svg+xml",
	"icon.png":             "image/png",
	serviceWorkerName:      "text/javascript",
	markdownScriptName:     "text/javascript",
	signerScriptName:       "text/javascript",
}

const serviceWorkerName = "service-worker.js"

func (s *Server) newHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.serveDocument)
	for name := range staticFileTypes {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { serveStaticFile(w, r, name) })
	}
	mux.HandleFunc("POST /pair", s.pairDevice)
	mux.HandleFunc("POST /api/fleet", s.requireToken(s.serveFleet))
	mux.HandleFunc("POST /api/{method}", s.requireToken(s.serveCall))
	mux.HandleFunc("POST /files/{id}", s.requireToken(s.serveDownload))
	protected := http.NewCrossOriginProtection().Handler(mux)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.setHeaders(w.Header())
		switch {
		case !s.isExpectedHost(r.Host):
			const message = "This page is not served under that host name. `creatura web --origin` adds one."
			http.Error(w, message, http.StatusForbidden)
		case r.Header.Get("Service-Worker") == "script":
			// Whatever its path, this replaces a worker that another program installed while it had the port.
			serveStaticFile(w, r, serviceWorkerName)
		default:
			protected.ServeHTTP(w, r)
		}
	})
}

func (s *Server) setHeaders(header http.Header) {
	header.Set("Content-Security-Policy", getDocument().securityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Creatura-Run", s.runID)
}

// isExpectedHost is false after DNS rebinding.
func (s *Server) isExpectedHost(host string) bool {
	portSuffix := ":" + strconv.Itoa(s.Port)
	return host == "127.0.0.1"+portSuffix || host == "localhost"+portSuffix || s.isProxiedHost(host)
}

func (s *Server) isProxiedHost(host string) bool {
	return "https://"+host == s.config.Settings.Origin()
}

// serveDocument needs no token, because the document holds no data.
func (s *Server) serveDocument(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, strings.Replace(getDocument().html, runIDPlaceholder, s.runID, 1))
}

func serveStaticFile(w http.ResponseWriter, r *http.Request, name string) {
	w.Header().Set("Content-Type", staticFileTypes[name])
	http.ServeFileFS(w, r, bundleFiles, "bundle/"+name)
}

func (s *Server) serveCall(w http.ResponseWriter, r *http.Request) {
	request := api.Request{Method: r.PathValue("method")}
	if !slices.Contains(allowedMethods, request.Method) {
		http.NotFound(w, r)
		return
	}
	if key := r.Header.Get("Idempotency-Key"); key != "" && api.IsRetryable(request.Method) {
		request.IdempotencyKey, request.IsRetry = "web/"+key, true
	}
	var err error
	if request.Params, err = readParams(w, r); err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	result, err := s.config.Call(r.Context(), request, io.Discard)
	if request.Method == string(api.GetInboxItem) && api.HasCode(err, api.NotFound) {
		// An open item may be answered elsewhere at any time, and a browser logs each error status.
		result, err = nil, nil
	}
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	writeJSON(w, http.StatusOK, result)
}

func readParams(w http.ResponseWriter, r *http.Request) (json.RawMessage, error) {
	return io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxRequestBytes))
}

func writeError(w http.ResponseWriter, status int, err error) { writeJSON(w, status, formatError(err)) }

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The status is already sent, so an error cannot be reported.
}
