package work

import "strings"

// SessionContext identifies a session and the location where it works.
type SessionContext struct {
	Repo      string `cbor:"10,keyasint,omitempty" json:"repo"`
	Branch    string `cbor:"11,keyasint,omitempty" json:"branch"`
	Directory string `cbor:"12,keyasint,omitempty" json:"folder"`
	Tool      string `cbor:"13,keyasint,omitempty" json:"tool"`
	Session   string `cbor:"14,keyasint,omitempty" json:"session"`
}

// eraseLocation keeps Tool and Session, which identify the holder of a claim.
func (c *SessionContext) eraseLocation() {
	c.Repo = ""
	c.Branch = ""
	c.Directory = ""
}

func (c *SessionContext) textBytes() int {
	return len(c.Repo) + len(c.Branch) + len(c.Directory) + len(c.Tool) + len(c.Session)
}

// HandleLength is the length of a shortened session ID.
const HandleLength = 6

// ShortenSession returns the handle of sessionID: the short form that is displayed and typed.
func ShortenSession(sessionID string) string {
	const (
		maxUnshortenedLength = 16
		uuidLength           = 36
		uuidVersionIndex     = 14
	)
	runes := []rune(sessionID)
	if len(runes) <= maxUnshortenedLength {
		return sessionID
	}
	isUUID := len(runes) == uuidLength && strings.Count(sessionID, "-") == 4
	if isUUID && runes[uuidVersionIndex] != '7' {
		return string(runes[:HandleLength])
	}
	// Other ids start with a timestamp, which many sessions have in common.
	return string(runes[len(runes)-HandleLength:])
}

// MatchesSession reports whether name is sessionID or its handle.
func MatchesSession(sessionID, name string) bool {
	return sessionID != "" && (sessionID == name || ShortenSession(sessionID) == name)
}
