// Package refs resolves references of the form MEMORY/ADDRESS, and checks this cell's access to them.
package refs

import (
	"cmp"
	"fmt"
	"strings"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

// Ref is an address in a memory. The address is empty for the memory as a whole.
type Ref struct {
	Memory *memory.Access
	// Label is the text that resolves to Memory.
	Label   string
	Address memory.Address
}

func (r Ref) String() string { return r.Label + "/" + string(r.Address) }

// WithAddress returns the ref of another address in the same memory.
func (r Ref) WithAddress(address memory.Address) Ref {
	r.Address = address
	return r
}

// Reload returns r with the memory's membership as of snapshot.
func (r Ref) Reload(snapshot *ledger.Snapshot) Ref {
	r.Memory = snapshot.GetMemory(r.Memory.ID)
	return r
}

// Resolver resolves refs on behalf of the cell that owns Ledger.
type Resolver struct{ Ledger *ledger.Ledger }

// GetMemoryName returns a memory's name, or its short id if this cell cannot read the name.
func GetMemoryName(snapshot *ledger.Snapshot, access *memory.Access) string {
	return cmp.Or(FindMemoryName(snapshot, access), access.ID.Short())
}

// FindMemoryName returns a memory's name, or "". On a guest that includes the steward, so that it differs from the
// names in the guest's own fleet.
func FindMemoryName(snapshot *ledger.Snapshot, access *memory.Access) string {
	name := snapshot.GetMemoryName(access)
	if name == "" || access.IsFleet() || snapshot.Trust().GetRole(snapshot.Self()) != identity.RoleGuest {
		return name
	}
	stewardName := lookup.GetCellName(snapshot, access.Steward)
	if memory.ValidateName(stewardName) != nil {
		stewardName = access.Steward.Short()
	}
	return name + api.GuestLabelSeparator + stewardName
}

// FindMemory resolves a name, an id or an id prefix. A memory that this cell can read takes precedence over one of
// the same name that it has left.
func (r Resolver) FindMemory(snapshot *ledger.Snapshot, text string) (*memory.Access, error) {
	if text == memory.FleetName {
		return snapshot.FleetMemory(), nil
	}
	prefix, parseErr := id.ParsePrefix(text)
	isPrefix := parseErr == nil && len(prefix) >= api.MinMemoryPrefixLength
	hasName := func(access *memory.Access) bool {
		return text != "" && (snapshot.GetMemoryName(access) == text || FindMemoryName(snapshot, access) == text)
	}
	hasNameAndIsReadable := func(access *memory.Access) bool {
		return hasName(access) && access.CanRead(r.Ledger.Self())
	}
	hasPrefix := func(access *memory.Access) bool { return isPrefix && prefix.Matches(access.ID) }
	matches := lookup.FilterByFirstMatch(snapshot.ListMemories(), hasNameAndIsReadable, hasName, hasPrefix)
	switch len(matches) {
	case 0:
		cause := api.Errorf(api.NotFound, "no memory that this cell can read is named %.80q", text)
		return nil, api.WithHint(cause, api.HintListMemories)
	case 1:
		return matches[0], nil
	}
	list := lookup.FormatList(matches, func(access *memory.Access) string {
		steward := lookup.GetCellName(snapshot, access.Steward)
		return fmt.Sprintf("%s (%s, steward %s)", access.ID.Short(), access.Class, steward)
	})
	return nil, api.Errorf(api.Ambiguous, "%.80q matches several memories, so give an id: %s", text, list)
}

// NewRef returns a ref whose label is the memory's name or, if the name would resolve differently, its short id.
func (r Resolver) NewRef(snapshot *ledger.Snapshot, access *memory.Access, address memory.Address) Ref {
	label := GetMemoryName(snapshot, access)
	if resolved, _ := r.FindMemory(snapshot, label); resolved != access {
		label = access.ID.Short()
	}
	return Ref{Memory: access, Label: label, Address: address}
}

// Resolve parses text, whose address may be empty. It does not check access.
func (r Resolver) Resolve(snapshot *ledger.Snapshot, text string) (Ref, error) {
	memoryName, addressText, _ := strings.Cut(strings.TrimSpace(text), "/")
	address := memory.Address(addressText)
	if address != "" {
		if err := address.Validate(); err != nil {
			return Ref{}, api.Errorf(api.Usage, "%.80q is not an address such as api:auth: %v", addressText, err)
		}
	}
	access, err := r.FindMemory(snapshot, memoryName)
	if err != nil {
		return Ref{}, err
	}
	return r.NewRef(snapshot, access, address), nil
}

// ResolveReadable is Resolve for a memory that this cell can read.
func (r Resolver) ResolveReadable(snapshot *ledger.Snapshot, text string) (Ref, error) {
	ref, err := r.Resolve(snapshot, text)
	if err != nil {
		return Ref{}, err
	}
	return ref, r.CheckRead(snapshot, ref)
}

// ResolveWritable is Resolve for a non-empty address in a memory that this cell can write.
func (r Resolver) ResolveWritable(snapshot *ledger.Snapshot, text string) (Ref, error) {
	_, address, _ := strings.Cut(text, "/")
	if strings.TrimSpace(address) == "" {
		return Ref{}, api.Errorf(api.Usage, "%.80q does not have the form MEMORY/ADDRESS, such as fleet/api:auth", text)
	}
	ref, err := r.Resolve(snapshot, text)
	if err != nil {
		return Ref{}, err
	}
	return ref, r.CheckWrite(snapshot, ref)
}

// CanRead reports whether this cell can read a memory. A former member can still read the fleet's history.
func (r Resolver) CanRead(access *memory.Access) bool {
	return access.IsFleet() && !r.Ledger.Role().IsRestricted() || access.CanRead(r.Ledger.Self())
}

// CheckRead is CanRead with an error that gives the reason.
func (r Resolver) CheckRead(snapshot *ledger.Snapshot, ref Ref) error {
	if r.CanRead(ref.Memory) {
		return nil
	}
	if err := r.Ledger.CheckIsMember(); err != nil && ref.Memory.IsFleet() {
		return api.Errorf(api.NotFound, "%v", err)
	}
	if r.Ledger.Role() == identity.RoleGuest && ref.Memory.Class != "" {
		return api.Errorf(
			api.NotFound,
			"memory %s is no longer shared with this computer; ask for a new invite",
			ref.Label,
		)
	}
	if ref.Memory.Class == "" {
		return NewIncompleteMemoryError(ref.Label)
	}
	cause := api.Errorf(api.NotFound, "this cell is not in the audience of memory %s", ref.Label)
	return addAccessHint(snapshot, ref.Memory, cause, api.HintShareMemory)
}

// NewIncompleteMemoryError is the error for a memory whose first entry has not arrived.
func NewIncompleteMemoryError(label string) error {
	cause := api.Errorf(api.NotFound, "the membership of memory %s is not fully synchronized", label)
	return api.WithHint(cause, api.HintSync)
}

// CheckWrite fails unless this cell can sign entries and write the memory of ref.
func (r Resolver) CheckWrite(snapshot *ledger.Snapshot, ref Ref) error {
	signErr, readErr := r.Ledger.CheckCanSign(), r.CheckRead(snapshot, ref)
	if r.Ledger.Role() == identity.RoleGuest { // Its departure is the consequence of an unshare.
		signErr = cmp.Or(readErr, signErr)
	}
	if err := cmp.Or(signErr, readErr); err != nil {
		return err
	}
	if ref.Memory.CanWrite(r.Ledger.Self()) {
		return nil
	}
	cause := api.Errorf(api.NotWritable, "this cell can read memory %s but not write in it", ref.Label)
	return addAccessHint(snapshot, ref.Memory, cause, api.HintShareMemoryForWriting)
}

func addAccessHint(snapshot *ledger.Snapshot, access *memory.Access, cause error, action api.Action) error {
	if access.Class == memory.ClassPrivate {
		return fmt.Errorf("%w; it is private to another creatura", cause)
	}
	return api.WithHint(cause, action, lookup.GetCellName(snapshot, access.Steward))
}

// ListKeyCaveats reports the entries of a memory that this cell is entitled to and cannot decrypt.
func ListKeyCaveats(snapshot *ledger.Snapshot, access *memory.Access) []string {
	var caveats []string
	missing := snapshot.ListMissingKeys(access)
	if missing.WaitingCount > 0 {
		const format = "Entries that wait for their key: %d. A member that is online sends it, unless this cell is revoked."
		caveats = append(caveats, fmt.Sprintf(format, missing.WaitingCount))
	}
	if missing.LostCount > 0 {
		const format = "Entries that are unreadable, because no cell in the fleet has their key: %d."
		caveats = append(caveats, fmt.Sprintf(format, missing.LostCount))
	}
	return caveats
}
