package files

import (
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"creatura/artifacts"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/lookup"
)

// Catalog decrypts the metadata of shared files.
type Catalog struct {
	Store *artifacts.Store
	// Keys holds this cell's keys and those that it inherited, by recipient.
	Keys map[id.Cell]*identity.Keys
	// unwrapped caches the public-key decryption that listing a file needs, by a hash of its inputs.
	unwrapped *lru.Cache[id.Hash, artifacts.File]
}

// maxUnwrappedCount limits the cache to a few megabytes.
const maxUnwrappedCount = 20_000

// NewCatalog returns a catalog that decrypts with keys.
func NewCatalog(store *artifacts.Store, keys map[id.Cell]*identity.Keys) *Catalog {
	unwrapped, _ := lru.New[id.Hash, artifacts.File](maxUnwrappedCount) // It fails only for a size below 1.
	return &Catalog{Store: store, Keys: keys, unwrapped: unwrapped}
}

// unwrapFile is artifacts.UnwrapFile with the cache.
func (c *Catalog) unwrapFile(record *work.Artifact, wrap []byte, keys *identity.Keys) *artifacts.File {
	cacheKey := id.Sum("unwrapped file", codec.Encode([]any{record.Blob, record.BlobBytes, record.Label, wrap}))
	if cached, found := c.unwrapped.Get(cacheKey); found {
		return &cached
	}
	file := artifacts.UnwrapFile(record, wrap, keys)
	if file != nil {
		c.unwrapped.Add(cacheKey, *file)
	}
	return file
}

// LoadKeys returns the Keys of a Catalog. The owner is nil in every home but the owner's.
func LoadKeys(cell *home.Cell, owner *home.Owner) (map[id.Cell]*identity.Keys, error) {
	keysByRecipient := map[id.Cell]*identity.Keys{cell.Keys.Cell(): cell.Keys}
	for _, secrets := range cell.Predecessors {
		keys, err := secrets.ParseKeys()
		if err != nil {
			return nil, err
		}
		if keys.Public.Signing == cell.JoinResponse.Owner { // It is a replaced recovery key.
			keysByRecipient[memory.GetRecoveryRecipient(identity.OwnerKeys{})] = keys
		} else {
			keysByRecipient[keys.Cell()] = keys
		}
	}
	if cell.IsRecovered && owner != nil {
		keysByRecipient[memory.GetRecoveryRecipient(owner.GetOwnerKeys())] = owner.Keys
	}
	return keysByRecipient, nil
}

type openedFile struct {
	info api.File
	// content is nil unless this cell is a recipient.
	content *artifacts.File
}

// Describe converts record to its API form. The metadata is empty unless this cell is a recipient.
func (c *Catalog) Describe(snapshot *ledger.Snapshot, record *work.File) api.File {
	return c.open(snapshot, record).info
}

// DescribeAttachment is Describe for a message. It does no file I/O, so a transaction may call it.
func (c *Catalog) DescribeAttachment(snapshot *ledger.Snapshot, record *work.File) *api.Attachment {
	info := c.unwrapRecord(snapshot, record).info
	return &api.Attachment{ID: info.ID, Name: info.Name, SizeBytes: info.SizeBytes}
}

func (c *Catalog) open(snapshot *ledger.Snapshot, record *work.File) openedFile {
	opened := c.unwrapRecord(snapshot, record)
	opened.info.IsLocal = c.Store.Has(record.Content.Blob)
	return opened
}

func (c *Catalog) unwrapRecord(snapshot *ledger.Snapshot, record *work.File) openedFile {
	info := api.File{
		ID:         record.Hash,
		SizeBytes:  work.ComputePlaintextBytes(record.Content.BlobBytes),
		Cell:       record.Cell,
		From:       lookup.GetCellName(snapshot, record.Cell),
		Time:       record.Time.Std(),
		Claim:      record.Content.Claim,
		Recipients: []string{},
	}
	var content *artifacts.File
	for recipient, wraps := range snapshot.Work.GetWraps(record) {
		if snapshot.Trust().Member(recipient) != nil {
			info.Recipients = append(info.Recipients, lookup.GetCellName(snapshot, recipient))
		}
		keys := c.Keys[recipient]
		for _, wrap := range wraps {
			if keys != nil && content == nil {
				content = c.unwrapFile(&record.Content, wrap, keys)
			}
		}
	}
	slices.Sort(info.Recipients)
	if content != nil {
		info.Metadata = content.Metadata
		info.IsReadable = true
	}
	return openedFile{info: info, content: content}
}

// DescribeShared describes each file that one of listed shares.
func (c *Catalog) DescribeShared(snapshot *ledger.Snapshot, listed []*ledger.ListedEntry) []api.File {
	shared := []api.File{}
	for _, step := range listed {
		if artifact, ok := step.Value.(*work.Artifact); ok && artifact.Extends == nil {
			record := &work.File{Cell: step.Cell, Time: step.Time, Hash: step.Hash, Content: *artifact}
			shared = append(shared, c.Describe(snapshot, record))
		}
	}
	return shared
}
