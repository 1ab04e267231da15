package work

import (
	"iter"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// Artifact records a shared file. The file's content is stored outside the ledger.
type Artifact struct {
	// Blob is the SHA-256 of the ciphertext, and BlobBytes its length.
	Blob      id.Hash  `cbor:"1,keyasint" json:"blob"`
	BlobBytes uint64   `cbor:"2,keyasint" json:"size"`
	Claim     *id.Hash `cbor:"3,keyasint,omitempty" json:"claim,omitempty"`
	// Label holds the name, the type and the plaintext hash, sealed with the file's key.
	Label []byte `cbor:"4,keyasint,omitempty" json:"-"`
	// Wraps holds the file's key, encrypted for each recipient.
	Wraps map[id.Cell][]byte `cbor:"5,keyasint" json:"-"`
	// Extends, if set, is the entry that shared the file. This entry then only adds recipients.
	Extends *id.Hash `cbor:"6,keyasint,omitempty" json:"extends,omitempty"`
}

func (*Artifact) Kind() entry.Kind { return entry.KindArtifact }

// File is the entry that shared a file. Its hash is the file's id.
type File = Authored[Artifact]

// FoldArtifact records a shared file, or further recipients of one.
func (v *View) FoldArtifact(opened *entry.Opened, artifact *Artifact) {
	if artifact.Extends != nil {
		// Every wrap is kept, so that an invalid one cannot replace a valid one.
		v.txn.Put(store.FileGrants.Key(artifact.Extends[:], opened.Hash[:]), artifact.Wraps)
		return
	}
	v.txn.Put(store.Files.Key(opened.Hash[:]), newAuthored(opened, artifact))
	if artifact.Claim != nil {
		location := LogRange{Cell: opened.Cell, Seqs: []uint64{opened.Seq}}
		v.txn.Put(store.ClaimFiles.Key(artifact.Claim[:], opened.Hash[:]), location)
	}
}

// ScanFiles yields every shared file whose id has prefix, which may be empty.
func (v *View) ScanFiles(prefix id.Prefix) iter.Seq[*File] {
	return func(yield func(*File) bool) {
		for _, file := range store.ScanValues[File](v.txn, store.Files.Key(prefix.Bytes())) {
			if prefix.Matches(file.Hash) && !yield(file) {
				return
			}
		}
	}
}

// GetWraps returns all wraps of the key of file by recipient, including those of later grants.
func (v *View) GetWraps(file *File) map[id.Cell][][]byte {
	wrapsByRecipient := map[id.Cell][][]byte{}
	addWraps := func(wraps map[id.Cell][]byte) {
		for recipient, wrap := range wraps {
			wrapsByRecipient[recipient] = append(wrapsByRecipient[recipient], wrap)
		}
	}
	addWraps(file.Content.Wraps)
	for _, wraps := range store.ScanValues[map[id.Cell][]byte](v.txn, store.FileGrants.Key(file.Hash[:])) {
		addWraps(*wraps)
	}
	return wrapsByRecipient
}

// ListGrants returns the hashes of the entries that added recipients to fileID.
func (v *View) ListGrants(fileID id.Hash) []id.Hash {
	var grants []id.Hash
	prefix := store.FileGrants.Key(fileID[:])
	for key := range v.txn.Scan(prefix) {
		grants = append(grants, id.Hash(key[len(prefix):]))
	}
	return grants
}
