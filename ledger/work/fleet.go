package work

import (
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// Hello describes the cell that writes it.
type Hello struct {
	Name     string      `cbor:"1,keyasint" json:"name"`
	Creatura id.Creatura `cbor:"2,keyasint" json:"creatura"`
	Vessel   id.Vessel   `cbor:"3,keyasint" json:"vessel"`
	Hardware Hardware    `cbor:"4,keyasint" json:"hardware"`
	Addrs    []string    `cbor:"5,keyasint,omitempty" json:"addrs,omitempty"`
	// The keys are informational. Only the endorsement binds them to the cell.
	SigningKey    []byte `cbor:"6,keyasint" json:"signing_key"`
	EncryptionKey []byte `cbor:"7,keyasint" json:"encryption_key"`
}

// Hardware describes a vessel without identifying it.
type Hardware struct {
	Host     string `cbor:"1,keyasint,omitempty" json:"host,omitempty"`
	OS       string `cbor:"2,keyasint" json:"os"`
	Arch     string `cbor:"3,keyasint" json:"arch"`
	CPUCount int    `cbor:"4,keyasint" json:"cpus"`
}

func (*Hello) Kind() entry.Kind { return entry.KindHello }

func (h *Hello) EraseText() {
	h.Name = ""
	h.Hardware.Host = ""
	h.Addrs = nil
}

// FoldHello keeps each cell's Hello with the highest sequence number.
func (v *View) FoldHello(opened *entry.Opened, hello *Hello) {
	putIfNewest(v.txn, store.Hellos.Key(opened.Cell[:]), opened.Seq, opened, hello)
	delete(v.hellosByCell, opened.Cell)
}

// GetHello returns the newest Hello of cell, or nil. The caller must not modify it.
func (v *View) GetHello(cell id.Cell) *Hello {
	hello, isCached := v.hellosByCell[cell]
	if !isCached {
		hello = getContent[Hello](v.txn, store.Hellos.Key(cell[:]))
		if v.hellosByCell == nil {
			v.hellosByCell = map[id.Cell]*Hello{}
		}
		v.hellosByCell[cell] = hello
	}
	return hello
}

// Heartbeat records that a cell was running.
type Heartbeat struct {
	WorkerCount int `cbor:"1,keyasint" json:"workers"`
}

func (*Heartbeat) Kind() entry.Kind { return entry.KindHeartbeat }

// Warning is a text for the whole fleet.
type Warning struct {
	Text string `cbor:"1,keyasint" json:"text"`
}

func (*Warning) Kind() entry.Kind { return entry.KindWarning }
func (w *Warning) EraseText()     { entry.RedactText(&w.Text) }

// FoldWarning indexes a warning by its time.
func (v *View) FoldWarning(opened *entry.Opened, warning *Warning) {
	key := store.Warnings.Key(store.EncodeUint64(uint64(opened.Time)), opened.Hash[:])
	v.txn.Put(key, newAuthored(opened, warning))
}

// ListWarningsSince returns the warnings written at or after since, oldest first.
func (v *View) ListWarningsSince(since entry.Time) []Authored[Warning] {
	var warnings []Authored[Warning]
	startKey := store.Warnings.Key(store.EncodeUint64(uint64(since)))
	for _, value := range v.txn.ScanFrom(store.Warnings.Key(), startKey) {
		var warning Authored[Warning]
		if v.txn.Decode(value, &warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// Hub adds a hub to the fleet's configuration, or removes it.
type Hub struct {
	Addr      string `cbor:"1,keyasint" json:"addr"`
	IsRemoved bool   `cbor:"2,keyasint,omitempty" json:"removed,omitempty"`
	// Epoch is one more than in the newest entry for Addr that the writer had.
	Epoch uint32 `cbor:"3,keyasint,omitempty" json:"-"`
}

func (*Hub) Kind() entry.Kind { return entry.KindHub }

// FoldHub keeps each address's entry with the highest epoch.
func (v *View) FoldHub(opened *entry.Opened, hub *Hub) {
	putIfNewest(v.txn, store.Hubs.Key([]byte(hub.Addr)), uint64(hub.Epoch), opened, hub)
}

// ListHubs returns the newest entry for every hub that was ever added, including removed ones.
func (v *View) ListHubs() []Hub {
	var hubs []Hub
	for _, authored := range store.ScanValues[Authored[Hub]](v.txn, store.Hubs.Key()) {
		hubs = append(hubs, authored.Content)
	}
	return hubs
}

// RevocationReason records why a cell was revoked. The revocation is not encrypted, so it omits the reason.
type RevocationReason struct {
	Cell   id.Cell `cbor:"1,keyasint" json:"cell"`
	Reason string  `cbor:"2,keyasint" json:"reason"`
}

func (*RevocationReason) Kind() entry.Kind { return entry.KindRevocationReason }
func (r *RevocationReason) EraseText()     { entry.RedactText(&r.Reason) }

// FoldRevocationReason keeps the newest reason for each cell.
func (v *View) FoldRevocationReason(opened *entry.Opened, reason *RevocationReason) {
	putIfNewest(v.txn, store.RevocationReasons.Key(reason.Cell[:]), 0, opened, reason)
}

// GetRevocationReason returns why cell was revoked, or nil.
func (v *View) GetRevocationReason(cell id.Cell) *RevocationReason {
	return getContent[RevocationReason](v.txn, store.RevocationReasons.Key(cell[:]))
}

// Admission records the name of an endorsed cell, which may never come online to write its Hello.
type Admission struct {
	Cell id.Cell `cbor:"1,keyasint" json:"cell"`
	Name string  `cbor:"2,keyasint" json:"name"`
}

func (*Admission) Kind() entry.Kind { return entry.KindAdmission }

// FoldAdmission keeps the newest admission of each cell.
func (v *View) FoldAdmission(opened *entry.Opened, admission *Admission) {
	putIfNewest(v.txn, store.Admissions.Key(admission.Cell[:]), 0, opened, admission)
}

// GetAdmission returns the newest admission of cell, or nil.
func (v *View) GetAdmission(cell id.Cell) *Authored[Admission] {
	return getAuthored[Admission](v.txn, store.Admissions.Key(cell[:]))
}
