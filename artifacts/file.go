package artifacts

import (
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
)

// metadataLabel is the domain separation label of the sealed Metadata.
const metadataLabel = "file label"

// Metadata is the encrypted description of a file, which only its recipients can read.
type Metadata struct {
	Name string `cbor:"1,keyasint" json:"name"`
	// Type is the media type.
	Type string `cbor:"2,keyasint" json:"type"`
	// SHA256 is the hash of the plaintext in a file that 0.1.0 shared, and otherwise zero. A fetch verifies Blob.Hash.
	SHA256 id.Hash `cbor:"3,keyasint" json:"sha256,omitzero"`
	// IsDirectory is set if the content is a tar archive to extract.
	IsDirectory  bool `cbor:"4,keyasint,omitempty" json:"folder,omitempty"`
	IsExecutable bool `cbor:"5,keyasint,omitempty" json:"executable,omitempty"`
	// Patch is set if the content is a git bundle of work in progress.
	Patch *Patch `cbor:"6,keyasint,omitempty" json:"patch,omitempty"`
}

// Patch describes the state of a git worktree. Its fields come from another cell, and must be validated before use.
type Patch struct {
	// Branch is empty for a detached HEAD.
	Branch string `cbor:"1,keyasint,omitempty" json:"branch"`
	// Head is empty for a branch without commits.
	Head string `cbor:"2,keyasint,omitempty" json:"head"`
	// Snapshot is a commit on top of Head that contains the uncommitted changes.
	Snapshot string `cbor:"3,keyasint" json:"snapshot"`
	// Remote is the URL of a repository that has the bundle's prerequisite commits.
	Remote string `cbor:"4,keyasint,omitempty" json:"remote,omitempty"`
}

// File is a shared file with its decrypted metadata and its key.
type File struct {
	Metadata
	Blob Blob
	key  entry.Secret
}

// Blob identifies the ciphertext of a file.
type Blob struct {
	_    struct{} `cbor:",toarray"`
	Hash id.Hash
	Size uint64
}

// formatKeyWrapLabel returns the label that binds a key wrap to one blob.
func formatKeyWrapLabel(hash id.Hash) string { return "file key/" + hash.String() }

// NewArtifact returns the ledger record of the file, without recipients.
func (f *File) NewArtifact() *work.Artifact {
	sealedMetadata := f.key.Seal(metadataLabel, codec.Encode(f.Metadata))
	return &work.Artifact{Blob: f.Blob.Hash, BlobBytes: f.Blob.Size, Label: sealedMetadata}
}

// WrapKey encrypts the file's key for each of recipients.
func (f *File) WrapKey(recipients map[id.Cell]*identity.PublicKey) (map[id.Cell][]byte, error) {
	keyWraps := map[id.Cell][]byte{}
	for cell, publicKey := range recipients {
		keyWrap, err := publicKey.Encrypt(formatKeyWrapLabel(f.Blob.Hash), f.key[:])
		if err != nil {
			return nil, err
		}
		keyWraps[cell] = keyWrap
	}
	return keyWraps, nil
}

// UnwrapFile decrypts the key and the metadata of record. It returns nil unless keyWrap is for record and recipient.
func UnwrapFile(record *work.Artifact, keyWrap []byte, recipient *identity.Keys) *File {
	key, err := recipient.Decrypt(formatKeyWrapLabel(record.Blob), keyWrap)
	if err != nil || len(key) != len(entry.Secret{}) {
		return nil
	}
	file := &File{Blob: Blob{Hash: record.Blob, Size: record.BlobBytes}, key: entry.Secret(key)}
	encodedMetadata, err := file.key.Open(metadataLabel, record.Label)
	if err != nil {
		return nil
	}
	if err := codec.Decode(encodedMetadata, &file.Metadata); err != nil {
		return nil
	}
	return file
}
