package entry_test

import (
	"bytes"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"math/big"
	"os"
	"slices"
	"testing"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

const vectorsPath = "testdata/vectors.json"

var shouldUpdate = flag.Bool("update", false, "write new test vectors")

var exampleClaim = &work.Claim{Goal: "Fix the checkout", Repo: "example.com/dev/shop", Branch: "main"}

type vectorSet struct {
	SigningKey hexBytes `json:"signing_key"`
	Secret     hexBytes `json:"secret"`
	Cases      []vector `json:"cases"`
}

type vector struct {
	Name  string   `json:"name"`
	Batch hexBytes `json:"run"`
	// Verdict is a key of errorsByVerdict.
	Verdict string `json:"expect"`
	lastEntry
}

// lastEntry describes the last entry of a valid batch.
type lastEntry struct {
	Hash    hexBytes `json:"hash,omitempty"`
	Seq     uint64   `json:"seq,omitempty"`
	Kind    uint16   `json:"kind,omitempty"`
	Time    int64    `json:"time,omitempty"`
	Content hexBytes `json:"content,omitempty"`
}

func (e lastEntry) isEqual(other lastEntry) bool {
	return bytes.Equal(e.Hash, other.Hash) && bytes.Equal(e.Content, other.Content) &&
		e.Seq == other.Seq && e.Kind == other.Kind && e.Time == other.Time
}

var errorsByVerdict = map[string]error{
	"valid":         nil,
	"malformed":     entry.ErrMalformed,
	"newer format":  entry.ErrNewerFormat,
	"body changed":  entry.ErrBodyHashMismatch,
	"broken run":    entry.ErrDiscontiguousBatch,
	"bad signature": identity.ErrBadSignature,
}

type hexBytes []byte

func (h hexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

func (h *hexBytes) UnmarshalText(text []byte) error {
	decoded, err := hex.AppendDecode(nil, text)
	*h = decoded
	return err
}

func loadVectors(t testing.TB) vectorSet {
	data, err := os.ReadFile(vectorsPath)
	ledgertest.RequireNoError(t, err)
	var vectors vectorSet
	ledgertest.RequireNoError(t, json.Unmarshal(data, &vectors))
	return vectors
}

func (v vectorSet) decodeLastEntry(encoded []byte) (lastEntry, error) {
	batch, err := entry.ParseBatch(encoded)
	if err != nil {
		return lastEntry{}, err
	}
	last := batch.Entries[batch.Len()-1]
	if err := last.Verify(identity.PublicKey(v.SigningKey)); err != nil {
		return lastEntry{}, err
	}
	body, _ := new(entry.Opener).Open(last.Body(), (*entry.Secret)(v.Secret)) // An erased body gives the zero value.
	return lastEntry{
		Hash:    batch.Hashes[batch.Len()-1][:],
		Seq:     last.Seq(),
		Kind:    uint16(body.Kind),
		Time:    int64(body.Time),
		Content: body.Content,
	}, nil
}

func TestEncodingMatchesVectors(t *testing.T) {
	if *shouldUpdate {
		writeVectors(t)
	}
	vectors := loadVectors(t)
	for _, expected := range vectors.Cases {
		actual, err := vectors.decodeLastEntry(expected.Batch)
		expectedErr, isKnown := errorsByVerdict[expected.Verdict]
		if !isKnown || !errors.Is(err, expectedErr) {
			t.Errorf("%s: error = %v, expected %s", expected.Name, err, expected.Verdict)
		}
		if !actual.isEqual(expected.lastEntry) {
			t.Errorf("%s: last entry = %+v, expected %+v", expected.Name, actual, expected.lastEntry)
		}
	}
	if actual := entry.NewBody(exampleClaim, 0).Content; !bytes.Equal(actual, vectors.Cases[0].Content) {
		t.Errorf("encoded claim = %x, expected %x", actual, vectors.Cases[0].Content)
	}
}

// overwriteBytes returns a copy of original with replacement at offset.
func overwriteBytes(original entry.Entry, offset int, replacement ...byte) []byte {
	return slices.Replace(bytes.Clone(original), offset, offset+len(replacement), replacement...)
}

func writeVectors(t *testing.T) {
	keys := ledgertest.NewKeys(t)
	secret := entry.NewSecret()
	signEntry := func(content entry.Content, predecessors ...entry.Entry) entry.Entry {
		header := entry.Header{Fleet: id.Fleet{0xf1}, Cell: keys.Cell(), Key: id.Key{0xce}}
		for _, predecessor := range predecessors {
			header.Prev = append(header.Prev, predecessor.Ref())
		}
		signed, err := entry.Sign(keys.Signer, header, entry.NewBody(content, 1798761600e6).Seal(&secret))
		ledgertest.RequireNoError(t, err)
		return signed
	}
	vectors := vectorSet{SigningKey: keys.Public.Signing[:], Secret: secret[:]}
	addCase := func(name, verdict string, batch []byte) {
		last, _ := vectors.decodeLastEntry(batch) // An invalid batch gives the zero value.
		vectors.Cases = append(vectors.Cases, vector{Name: name, Batch: batch, Verdict: verdict, lastEntry: last})
	}

	first := signEntry(exampleClaim)
	second := signEntry(&work.Progress{Claim: first.Hash(), Tools: map[string]int{"Bash": 2, "Edit": 1}}, first)
	sibling := signEntry(&work.Warning{Text: "restored from a backup"}, first)
	join := signEntry(&work.Heartbeat{}, second, sibling)
	firstPrev, secondPrev := join[90:130], join[130:170]
	lowS := new(big.Int).SetBytes(first[122:154])
	highS := new(big.Int).Sub(elliptic.P256().Params().N, lowS).FillBytes(make([]byte, 32))

	addCase("a first entry", "valid", first)
	addCase("a run of two", "valid", slices.Concat(first, second))
	addCase("an entry that closes a fork", "valid", join)
	addCase("an erased body", "valid", second.Erase())
	addCase("version 2", "newer format", overwriteBytes(first, 0, 2))
	addCase("sequence number 0", "malformed", overwriteBytes(first, 40, 0))
	addCase("a skipped sequence number", "malformed", overwriteBytes(second, 40, 3))
	addCase("predecessors out of order", "malformed", overwriteBytes(join, 90, slices.Concat(secondPrev, firstPrev)...))
	addCase("a predecessor named twice", "malformed", overwriteBytes(join, 130, firstPrev...))
	addCase("a cut body", "malformed", first[:len(first)-1])
	addCase("a trailing byte", "malformed", append(bytes.Clone(first), 0))
	addCase("a changed body", "body changed", overwriteBytes(first, len(first)-1, ^first[len(first)-1]))
	addCase("a changed key id", "bad signature", overwriteBytes(first, 41, 0))
	addCase("the high-s form of the signature", "bad signature", overwriteBytes(first, 122, highS...))
	addCase("siblings in one run", "broken run", slices.Concat(second, sibling))
	addCase("a fork closed inside a run", "broken run", slices.Concat(second, join))

	data, err := json.MarshalIndent(vectors, "", "  ")
	ledgertest.RequireNoError(t, err)
	ledgertest.RequireNoError(t, os.WriteFile(vectorsPath, append(data, '\n'), 0o600))
}

func FuzzParseBatch(f *testing.F) {
	for _, seed := range loadVectors(f).Cases {
		f.Add([]byte(seed.Batch))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, err := entry.ParseBatch(data)
		if err != nil {
			return
		}
		if !bytes.Equal(slices.Concat(batch.Entries...), data) {
			t.Fatal("the concatenated entries differ from the input")
		}
		for i, parsed := range batch.Entries {
			erased := parsed.Erase()
			if sha256.Sum256(erased[:len(erased)-4]) != batch.Hashes[i] {
				t.Fatalf("hash of entry %d is not the SHA-256 of its header", i)
			}
		}
	})
}
