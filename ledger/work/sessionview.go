package work

import (
	"cmp"
	"iter"
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/store"
)

const (
	// maxIndexedSessionBytes bounds a key of store.SessionClaims. A longer session ID is not indexed.
	maxIndexedSessionBytes = 255
	sessionKeySeparator    = "\x00"
)

func makeSessionClaimsPrefix(session string) []byte {
	return store.SessionClaims.Key(
		[]byte(ShortenSession(session) + sessionKeySeparator + session + sessionKeySeparator),
	)
}

func (v *View) indexSession(session string, claimID id.Hash) {
	if session != "" && len(session) <= maxIndexedSessionBytes {
		v.txn.PutBytes(append(makeSessionClaimsPrefix(session), claimID[:]...), []byte(session))
	}
}

// ListSessionClaims returns the claims that session has opened or resumed, oldest first.
func (v *View) ListSessionClaims(session string) []*ClaimState {
	prefix := makeSessionClaimsPrefix(session)
	var claims []*ClaimState
	for key := range v.txn.ScanKeys(prefix, prefix) {
		if claim := v.GetClaim(id.Hash(key[len(key)-len(id.Hash{}):])); claim != nil {
			claims = append(claims, claim)
		}
	}
	slices.SortStableFunc(claims, func(a, b *ClaimState) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
	return claims
}

// ScanSessions yields the ID of each session whose handle starts with handlePrefix.
func (v *View) ScanSessions(handlePrefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		previous := ""
		for _, value := range v.txn.Scan(store.SessionClaims.Key([]byte(handlePrefix))) {
			if string(value) == previous {
				continue
			}
			previous = string(value)
			if !yield(previous) {
				return
			}
		}
	}
}
