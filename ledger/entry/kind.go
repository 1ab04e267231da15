package entry

import (
	"fmt"
	"maps"
	"slices"
)

// Kind identifies the type of a body's content. A reader stores and forwards an entry of an unknown kind like any
// other. Package kinds defines the name and the behavior of each.
type Kind uint16

// The numbers are part of the entry format: append new ones, and never reuse or reorder any.
const (
	KindHello Kind = 1 + iota
	KindClaim
	KindProgress
	KindHandOff
	KindRelease
	KindHeartbeat
	KindArtifact
	KindWarning
	KindResume
	KindHub
	KindRevocationReason
	KindMemory
	KindShare
	KindUnshare
	KindTitle
	KindNote
	KindChannel
	KindMessage
	KindReadMarker
	KindRow
	KindLink
	KindTask
	KindDecline
	KindWithdraw
	KindReserve
	KindUnreserve
	KindAdmission
	KindRepository
	KindGoal
	KindUsage
	KindOutput
	KindControlKey
	KindAnswer
	KindDismissal
	KindTaskChange
	KindRunOffer
	KindRunStatus
	KindMembershipCopy
	KindMemoryFile

	// KindLimit is one more than the highest kind that this version defines.
	KindLimit
)

var kindNames = map[Kind]string{}

// RegisterKindName sets the result of kind.String. Package kinds, which imports this package, calls it during
// initialization; it must not be called later.
func RegisterKindName(kind Kind, name string) { kindNames[kind] = name }

// KindNames returns the registered names in the order of their kinds.
func KindNames() []string {
	var names []string
	for _, kind := range slices.Sorted(maps.Keys(kindNames)) {
		names = append(names, kindNames[kind])
	}
	return names
}

// String returns the registered name, or "kind-N" for an unknown kind.
func (k Kind) String() string {
	if name, ok := kindNames[k]; ok {
		return name
	}
	return fmt.Sprintf("kind-%d", uint16(k))
}

// FindKind returns the kind that was registered with name, or zero.
func FindKind(name string) Kind {
	for kind, kindName := range kindNames {
		if kindName == name {
			return kind
		}
	}
	return 0
}
