package ledger

import (
	"errors"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/kinds"
	"creatura/ledger/memory"
)

var errMissingKey = errors.New("this cell does not have the entry's key")

// entryDecoder caches what consecutive entries of one fleet have in common. The zero value is ready for use by one
// goroutine at a time.
type entryDecoder struct {
	opener        entry.Opener
	fleetMemoryID id.Hash
}

func (d *entryDecoder) getFleetMemoryID(fleet id.Fleet) id.Hash {
	if d.fleetMemoryID == (id.Hash{}) {
		d.fleetMemoryID = memory.FleetMemoryID(fleet)
	}
	return d.fleetMemoryID
}

// decodeEntry decrypts and decodes the body of sealed or, if that was erased, the stub of its redaction. The result's
// Value is nil if the content is of an unknown kind, malformed, or not valid in its memory. After an error, only the
// fields of the header are set.
func (s *state) decodeEntry(
	decoder *entryDecoder,
	sealed entry.Entry,
	hash id.Hash,
	mode kinds.DecodeMode,
) (entry.Opened, error) {
	opened := entry.Opened{Cell: sealed.Cell(), Seq: sealed.Seq(), Hash: hash, Key: sealed.Key()}
	key := s.keys[sealed.Key()]
	if key == nil {
		return opened, errMissingKey
	}
	if key.Writer != sealed.Cell() {
		return opened, entry.ErrDecrypt
	}
	body, err := decoder.opener.Open(s.getSealedBody(sealed, hash), &key.Secret)
	if err != nil {
		return opened, err
	}
	opened.Body = body
	opened.Memory = key.Memory

	content := kinds.Decode(body, mode)
	_, isValidInAnyMemory := content.(memory.Content)
	if isValidInAnyMemory || key.Memory == decoder.getFleetMemoryID(sealed.Fleet()) {
		opened.Value = content
	}
	if sealed.IsErased() {
		// The owner wrote the stub, and must not be able to attribute text to a cell.
		opened.Value = entry.EraseText(opened.Value)
	}
	return opened, nil
}

// OpenEntry decrypts and decodes sealed. The result's Value is nil if this cell cannot read the entry.
func (s *Snapshot) OpenEntry(sealed entry.Entry) *entry.Opened {
	opened, _ := s.decodeEntry(&s.decoder, sealed, sealed.Hash(), kinds.DecodeAll)
	return &opened
}

// openAuthorized decodes sealed, and reports whether this cell can read it and its writer had the right to write it.
func (s *Snapshot) openAuthorized(sealed entry.Entry) (entry.Opened, bool) {
	opened, err := s.decodeEntry(&s.decoder, sealed, sealed.Hash(), kinds.DecodeAll)
	if err != nil || !s.isPermittedByRole(opened.Cell, opened.Value) {
		return opened, false
	}
	content, needsGrant := opened.Value.(memory.Content)
	isAuthorized := !needsGrant || s.GetMemory(opened.Memory).AuthorizeEntry(&opened, content) == memory.Allowed
	return opened, isAuthorized
}
