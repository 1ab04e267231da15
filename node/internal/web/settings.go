package web

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"creatura/ledger/disk"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

const (
	// maxDeviceCount bounds the devices. A further one displaces the one that was seen least recently.
	maxDeviceCount         = 64
	maxDeviceNameRuneCount = 60
	// visitSaveInterval is the resolution of Device.LastSeenAt.
	visitSaveInterval = time.Minute
)

// Settings is the file with the server's port, origin and devices. It holds no secret, and is safe for concurrent use.
type Settings struct {
	Path string

	mu    sync.Mutex
	saved savedSettings
}

type savedSettings struct {
	// Port is zero while the page is off.
	Port    int            `json:"port"`
	Origin  string         `json:"origin,omitempty"`
	Devices []pairedDevice `json:"devices,omitempty"`
}

type pairedDevice struct {
	api.Device
	PublicKey []byte `json:"public_key"`
}

// Load reads the file, if there is one.
func (s *Settings) Load() error {
	data, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var loaded savedSettings
	if err := json.Unmarshal(data, &loaded); err != nil {
		return fmt.Errorf("parse %s: %w", s.Path, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved = loaded
	return nil
}

// Remove deletes the file, and so unpairs every device.
func (s *Settings) Remove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved = savedSettings{}
	return os.RemoveAll(s.Path)
}

// getCurrent returns the settings, whose Devices must not be modified.
func (s *Settings) getCurrent() savedSettings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saved
}

// updateSettings applies change to a copy of the settings, which takes effect once it is on disk.
func (s *Settings) updateSettings(change func(*savedSettings)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	updated := s.saved
	updated.Devices = slices.Clone(updated.Devices)
	change(&updated)
	data, err := json.Marshal(updated)
	if err != nil {
		return err
	}
	if err := disk.WriteFile(s.Path, data, 0o600); err != nil {
		return err
	}
	s.saved = updated
	return nil
}

// Port returns the port of the last start, or zero.
func (s *Settings) Port() int { return s.getCurrent().Port }

// SetPort records port. A change unpairs every device, because whatever binds the old port can use their keys.
func (s *Settings) SetPort(port int) error {
	if port == s.Port() {
		return nil
	}
	return s.updateSettings(func(saved *savedSettings) { saved.Port, saved.Devices = port, nil })
}

// Origin returns the address of the user's proxy, or "".
func (s *Settings) Origin() string { return s.getCurrent().Origin }

// SetOrigin records a result of ParseOrigin. A change unpairs the devices of the previous origin.
func (s *Settings) SetOrigin(origin string) error {
	return s.updateSettings(func(saved *savedSettings) {
		saved.Devices = slices.DeleteFunc(saved.Devices, func(device pairedDevice) bool {
			return device.Origin == saved.Origin && device.Origin != origin
		})
		saved.Origin = origin
	})
}

// ParseOrigin returns text in the form in which a browser reports an origin, and "" for api.NoOrigin.
func ParseOrigin(text string) (string, error) {
	if text == api.NoOrigin {
		return "", nil
	}
	normalized := strings.TrimSuffix(strings.ToLower(text), "/")
	parsed, err := url.Parse(normalized)
	if err != nil || parsed.Hostname() == "" || normalized != "https://"+parsed.Host {
		const format = "invalid origin %.80q: expected https:// and a host without a path, such as https://desk.example.net"
		return "", api.Errorf(api.Usage, format, text)
	}
	if !isCanonicalHost(parsed) {
		const format = "invalid origin %.80q: expected a host of at most %d ASCII characters (the xn-- form of an " +
			"international name), and optionally a port from 1 to 65535"
		return "", api.Errorf(api.Usage, format, text, maxHostBytes)
	}
	return strings.TrimSuffix(normalized, ":443"), nil
}

// maxHostBytes is the limit of a DNS name.
const maxHostBytes = 253

// isCanonicalHost reports whether a browser would send the host and the port of origin as they are written.
func isCanonicalHost(origin *url.URL) bool {
	host := origin.Hostname()
	port, _ := strconv.ParseUint(origin.Port(), 10, 16)
	isASCII := !strings.ContainsFunc(host, func(character rune) bool { return character > unicode.MaxASCII })
	hostAndPort := net.JoinHostPort(host, strconv.FormatUint(port, 10))
	if port == 0 {
		hostAndPort = strings.TrimSuffix(hostAndPort, ":0")
	}
	_, addrErr := netip.ParseAddr(host)
	isNameOrAddress := addrErr == nil || !strings.Contains(host, ":")
	return isASCII && len(host) <= maxHostBytes && isNameOrAddress && hostAndPort == origin.Host
}

// ListDevices returns the devices, oldest first.
func (s *Settings) ListDevices() []api.Device {
	devices := []api.Device{}
	for _, paired := range s.getCurrent().Devices {
		devices = append(devices, paired.Device)
	}
	return devices
}

// RevokeDevice unpairs the device whose id starts with prefix.
func (s *Settings) RevokeDevice(prefix string) (api.Device, error) {
	matches := slices.DeleteFunc(s.ListDevices(), func(device api.Device) bool {
		return prefix == "" || !strings.HasPrefix(device.ID, prefix)
	})
	if len(matches) == 0 {
		return api.Device{}, api.WithHint(
			api.Errorf(api.NotFound, "no paired device has the id %.40q", prefix), api.HintListDevices)
	}
	if len(matches) > 1 {
		list := lookup.FormatList(matches, func(device api.Device) string { return device.ID })
		return api.Device{}, api.Errorf(api.Ambiguous, "%.40q is ambiguous, so give more of the id: %s", prefix, list)
	}
	return matches[0], s.updateSettings(func(saved *savedSettings) { saved.removeDevice(matches[0].ID) })
}

func (s *savedSettings) removeDevice(deviceID string) {
	s.Devices = slices.DeleteFunc(s.Devices, func(device pairedDevice) bool { return device.ID == deviceID })
}

// findDevice returns nil if no device has deviceID.
func (s *savedSettings) findDevice(deviceID string) *pairedDevice {
	for i := range s.Devices {
		if s.Devices[i].ID == deviceID {
			return &s.Devices[i]
		}
	}
	return nil
}

func (s *Settings) addDevice(name, origin string, publicKey ed25519.PublicKey) (api.Device, error) {
	now := time.Now().UTC().Truncate(time.Second)
	device := api.Device{
		ID:         id.Sum("web device", publicKey).Short(),
		Name:       lookup.TruncateLine(name, maxDeviceNameRuneCount),
		Origin:     origin,
		PairedAt:   now,
		LastSeenAt: now,
	}
	return device, s.updateSettings(func(saved *savedSettings) {
		saved.removeDevice(device.ID)
		if len(saved.Devices) >= maxDeviceCount {
			compareVisits := func(a, b pairedDevice) int { return a.LastSeenAt.Compare(b.LastSeenAt) }
			saved.removeDevice(slices.MinFunc(saved.Devices, compareVisits).ID)
		}
		saved.Devices = append(saved.Devices, pairedDevice{Device: device, PublicKey: publicKey})
	})
}

func (s *Settings) findPublicKey(deviceID string) (publicKey ed25519.PublicKey, isPaired bool) {
	current := s.getCurrent()
	device := current.findDevice(deviceID)
	if device == nil || len(device.PublicKey) != ed25519.PublicKeySize {
		return nil, false
	}
	return device.PublicKey, true
}

// recordVisit updates LastSeenAt. It ignores a failed write, so that a full disk does not lock a device out.
func (s *Settings) recordVisit(deviceID string) {
	current := s.getCurrent()
	if device := current.findDevice(deviceID); device == nil || time.Since(device.LastSeenAt) < visitSaveInterval {
		return
	}
	_ = s.updateSettings(func(saved *savedSettings) {
		if device := saved.findDevice(deviceID); device != nil {
			device.LastSeenAt = time.Now().UTC().Truncate(time.Second)
		}
	})
}
