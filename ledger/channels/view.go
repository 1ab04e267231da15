package channels

import (
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// View reads and folds channels within one transaction.
type View struct {
	txn   *store.Txn
	trust *identity.Trust
	self  id.Cell
}

// NewView returns the view of the channels in txn, for the local cell self.
func NewView(txn *store.Txn, trust *identity.Trust, self id.Cell) View {
	return View{txn: txn, trust: trust, self: self}
}

// Fold adds an authorized entry to the view. isRefold must be set if the entry may have been folded before, so that a
// message keeps its number.
func (v View) Fold(access *memory.Access, opened *entry.Opened, isRefold bool) {
	switch content := opened.Value.(type) {
	case *ChannelChange:
		if channel := v.editTarget(access, content.Target); channel != nil {
			channel.foldChange(opened, content)
		}
	case *Message:
		if channel := v.editTarget(access, content.Target); channel != nil {
			v.foldMessage(access, channel, opened, content, isRefold)
		}
	case *Link:
		if channel := v.editTarget(access, content.Target); channel != nil {
			channel.foldLink(opened, content)
		}
	case *ReadMarker:
		v.foldReadMarker(opened, content) // needs only read access, so it must not create the channel
	case *Row:
		v.foldRow(access, opened, content)
	}
}
