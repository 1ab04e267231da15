// Package kinds holds the table that defines every entry kind: its name, and how its content is decoded, folded,
// summarized and searched.
//
// To add a kind, append its number to the constants in package entry, declare its content type and its fold in the
// package of its view, and add a row to the table in table.go. Content that implements memory.Content is valid in any
// memory, and other content only in the fleet's memory. Content with free text implements entry.Redactable.
package kinds

import (
	"creatura/ledger/channels"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

// row defines the kind whose content has the type *T.
type row[T any] struct {
	// name appears in the output of commands, and is accepted by their --kind flag.
	name string
	// isStructural is set if the content has no free text, and other entries depend on all of it.
	isStructural bool
	// restrictedRole is the role, if any, that may write the kind besides the members.
	restrictedRole identity.Role
	// fold is nil if no view depends on the kind.
	fold      func(Views, *entry.Opened, *T)
	summarize func(*T) string
	// searchText is nil if the kind is not searchable.
	searchText func(*T) string
	// partialTarget, if set, returns a decoding target that skips the fields that fold does not read.
	partialTarget func(*T) any
}

// definition is a row without its type parameter. Its functions ignore content of another type than the row's.
type definition struct {
	name           string
	isStructural   bool
	restrictedRole identity.Role
	decode         func(encoded []byte, mode DecodeMode) entry.Content
	fold           func(Views, *entry.Opened)
	summarize      func(entry.Content) string
	searchText     func(entry.Content) string
}

// contentPointer requires *T to be content.
type contentPointer[T any] interface {
	*T
	entry.Content
}

func define[T any, P contentPointer[T]](r row[T]) *definition {
	adaptText := func(getText func(*T) string) func(entry.Content) string {
		return func(content entry.Content) string {
			if typed, ok := content.(P); ok && getText != nil {
				return getText(typed)
			}
			return ""
		}
	}
	return &definition{
		name:           r.name,
		isStructural:   r.isStructural,
		restrictedRole: r.restrictedRole,
		decode: func(encoded []byte, mode DecodeMode) entry.Content {
			content := new(T)
			var target any = content
			if mode == DecodeForFold && r.partialTarget != nil {
				target = r.partialTarget(content)
			}
			if codec.Decode(encoded, target) != nil {
				return nil
			}
			return P(content)
		},
		fold: func(views Views, opened *entry.Opened) {
			if typed, ok := opened.Value.(P); ok && r.fold != nil {
				r.fold(views, opened, typed)
			}
		},
		summarize:  adaptText(r.summarize),
		searchText: adaptText(r.searchText),
	}
}

func init() {
	for kind, defined := range table {
		if defined != nil {
			entry.RegisterKindName(entry.Kind(kind), defined.name)
		}
	}
}

// findDefinition returns nil for an unknown kind.
func findDefinition(kind entry.Kind) *definition {
	if int(kind) >= len(table) {
		return nil
	}
	return table[kind]
}

// findContentDefinition returns nil if content is nil or of an unknown kind.
func findContentDefinition(content entry.Content) *definition {
	if content == nil {
		return nil
	}
	return findDefinition(content.Kind())
}

// DecodeMode selects the fields that Decode fills.
type DecodeMode int

const (
	// DecodeAll fills every field.
	DecodeAll DecodeMode = iota
	// DecodeForFold may skip the fields that Fold does not read.
	DecodeForFold
)

// Decode returns the content of body, or nil if its kind is unknown or its content is malformed.
func Decode(body entry.Body, mode DecodeMode) entry.Content {
	defined := findDefinition(body.Kind)
	if defined == nil {
		return nil
	}
	return defined.decode(body.Content, mode)
}

// Views is what a fold updates, within one transaction.
type Views struct {
	Txn  *store.Txn
	Work *work.View
	// AccessCache holds the memories that the transaction has loaded. A membership change evicts its memory.
	AccessCache map[id.Hash]*memory.Access

	// The remaining fields are needed only for a memory.Content. Access is the memory that authorized the entry.
	Access   *memory.Access
	Channels channels.View
	// IsGuest is set if the cell that has the views is a guest.
	IsGuest bool
	// IsRefolding is set if the views may already contain the entry.
	IsRefolding bool
}

// Fold adds opened to views. It ignores an entry without decoded content.
func Fold(views Views, opened *entry.Opened) {
	if defined := findDefinition(opened.Kind); defined != nil {
		defined.fold(views, opened)
	}
}

// Summarize describes content in one line. It returns "" if content is nil or of an unknown kind.
func Summarize(content entry.Content) string {
	defined := findContentDefinition(content)
	if defined == nil {
		return ""
	}
	return defined.summarize(content)
}

// ExtractSearchText returns the text of content that a search matches, or "" if it has none.
func ExtractSearchText(content entry.Content) string {
	defined := findContentDefinition(content)
	if defined == nil {
		return ""
	}
	return defined.searchText(content)
}

// IsStructural reports whether an entry of kind has no free text, and other entries depend on all of its content.
// Such an entry must not be redacted.
func IsStructural(kind entry.Kind) bool {
	defined := findDefinition(kind)
	return defined != nil && defined.isStructural
}

// IsWritableBy reports whether a reporter or a guest, whichever role is, may write an entry of kind.
func IsWritableBy(kind entry.Kind, role identity.Role) bool {
	defined := findDefinition(kind)
	return defined != nil && role != "" && defined.restrictedRole == role
}
