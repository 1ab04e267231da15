package api

import "time"

// Operations on the web server, and on the browsers that are paired with it.
const (
	ServeWeb     Method[WebRequest, WebAddress] = "web"
	ListDevices  Method[None, []Device]         = "web.devices"
	RevokeDevice Method[DeviceRequest, Device]  = "web.revoke"
)

// PairingTTL is how long a WebAddress.PairingURL is valid.
const PairingTTL = 10 * time.Minute

// NoOrigin is the WebRequest.Origin that removes the origin.
const NoOrigin = "none"

// WebRequest starts or stops the web server. The settings persist across node restarts.
type WebRequest struct {
	Port int  `json:"port,omitempty"`
	Stop bool `json:"stop,omitempty"`
	// Origin is the https address of the user's proxy. If it is empty, the setting does not change.
	Origin string `json:"origin,omitempty"`
	// Pair asks for a PairingURL.
	Pair bool `json:"pair,omitempty"`
}

// WebAddress is empty after a stop. URL and PairingURL contain tokens, and so are secrets.
type WebAddress struct {
	URL    string `json:"url"`
	Port   int    `json:"port,omitempty"`
	Origin string `json:"origin,omitempty"`
	// PairingURL is at Origin, and pairs one device.
	PairingURL string `json:"pairing_url,omitempty"`
}

// Device is a browser that is paired with the web server.
type Device struct {
	ID string `json:"id"`
	// Name is the browser's description of itself.
	Name     string    `json:"name"`
	Origin   string    `json:"origin"`
	PairedAt time.Time `json:"paired"`
	// LastSeenAt is accurate to a minute.
	LastSeenAt time.Time `json:"last_seen"`
}

// DeviceRequest names a device by its id or a prefix of it.
type DeviceRequest struct {
	ID string `json:"id"`
}
