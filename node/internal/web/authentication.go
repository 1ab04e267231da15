package web

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"creatura/node/api"
)

const (
	// loginLabel precedes the run id in the message that a device signs.
	loginLabel             = "creatura/1/web/login\x00"
	maxPairingRequestBytes = 4 << 10
)

// requireToken accepts the token of the server's URL, and that of a paired device. A token is not a cookie, because a
// browser sends cookies to every port of a host.
func (s *Server) requireToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !s.isURLToken(r, token) && !s.isDeviceToken(token) {
			writeError(w, http.StatusUnauthorized, api.Errorf(api.Failed, "this browser is not paired"))
			return
		}
		next(w, r)
	}
}

// isURLToken is false behind the proxy, where only a pairing code admits a device.
func (s *Server) isURLToken(r *http.Request, token string) bool {
	return !s.isProxiedHost(r.Host) && subtle.ConstantTimeCompare([]byte(token), []byte(s.urlToken)) == 1
}

// isDeviceToken reports whether token is a device's id, a dot, and that device's signature of the run id.
func (s *Server) isDeviceToken(token string) bool {
	deviceID, encodedSignature, _ := strings.Cut(token, ".")
	signature, err := base64.StdEncoding.DecodeString(encodedSignature)
	publicKey, isPaired := s.config.Settings.findPublicKey(deviceID)
	if err != nil || !isPaired || !ed25519.Verify(publicKey, []byte(loginLabel+s.runID), signature) {
		return false
	}
	s.config.Settings.recordVisit(deviceID)
	return true
}

// pairingRequest registers a key that the browser has generated, and that no script can export from it.
type pairingRequest struct {
	// Code is a pairing code, or the token of the server's URL.
	Code      string `json:"code"`
	Name      string `json:"name"`
	PublicKey []byte `json:"public_key"`
}

func (s *Server) pairDevice(w http.ResponseWriter, r *http.Request) {
	var request pairingRequest
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPairingRequestBytes)).Decode(&request)
	if err != nil || len(request.PublicKey) != ed25519.PublicKeySize {
		writeError(w, http.StatusBadRequest, api.Errorf(api.Usage, "the pairing request is malformed"))
		return
	}
	if !s.isURLToken(r, request.Code) && !s.pairingCodes.redeemCode(request.Code) {
		writeError(w, http.StatusUnauthorized, api.Errorf(api.Expired, "that address has expired, or was used already"))
		return
	}
	origin := "http://" + r.Host
	if s.isProxiedHost(r.Host) {
		origin = "https://" + r.Host
	}
	device, err := s.config.Settings.addDevice(request.Name, origin, request.PublicKey)
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	writeJSON(w, http.StatusOK, device)
}

// pairingCodes holds the unused codes. It indexes them by hash, so that the time of a lookup reveals none.
type pairingCodes struct {
	mu           sync.Mutex
	expiryByHash map[[sha256.Size]byte]time.Time
}

func (p *pairingCodes) issueCode() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.expiryByHash == nil {
		p.expiryByHash = map[[sha256.Size]byte]time.Time{}
	}
	// Without its monotonic reading, the time also advances while the computer sleeps.
	now := time.Now().Round(0)
	maps.DeleteFunc(p.expiryByHash, func(_ [sha256.Size]byte, expiresAt time.Time) bool { return now.After(expiresAt) })
	code := rand.Text()
	p.expiryByHash[sha256.Sum256([]byte(code))] = now.Add(api.PairingTTL)
	return code
}

// redeemCode reports whether code is valid, and invalidates it.
func (p *pairingCodes) redeemCode(code string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	hash := sha256.Sum256([]byte(code))
	expiresAt, found := p.expiryByHash[hash]
	delete(p.expiryByHash, hash)
	return found && time.Now().Before(expiresAt)
}
