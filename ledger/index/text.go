package index

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"sort"

	"creatura/ledger/entry"
	"creatura/ledger/kinds"
)

// maxPageTextBytes keeps a page within one transaction. Beyond it, a page stores records without their texts.
const maxPageTextBytes = 256 << 10

// The layout of an encoded record. It starts with the offset in TextPage.Text at which its text ends.
const (
	recordSeqOffset  = 4
	recordTimeOffset = recordSeqOffset + 8
	recordKindOffset = recordTimeOffset + 8
	recordRepoOffset = recordKindOffset + 2
	recordBytes      = recordRepoOffset + 2
)

// TextPage holds the texts of one page, folded by FoldText and concatenated. A search scans those bytes, so it finds
// any substring in any script.
type TextPage struct {
	_         struct{} `cbor:",toarray"`
	TimeBound TimeBound
	Text      []byte
	// Records holds one encoded Record for each text. A record refers to its repository by an index in Repos.
	Records []byte
	Repos   []string
}

// Record identifies the entry of a text.
type Record struct {
	Seq  uint64
	Time entry.Time
	Kind entry.Kind
	Repo string
}

// Add appends the text of opened. It calls findRepo only if the entry has a text.
func (p *TextPage) Add(opened *entry.Opened, findRepo func() string) {
	p.TimeBound.Newest = max(p.TimeBound.Newest, opened.Time)
	text := FoldText(kinds.ExtractSearchText(opened.Value))
	if text == "" {
		return
	}
	if len(p.Text) <= maxPageTextBytes {
		p.Text = append(p.Text, text...)
	}
	p.Text = append(p.Text, '\n')

	repo := findRepo()
	if !slices.Contains(p.Repos, repo) {
		p.Repos = append(p.Repos, repo)
	}
	p.Records = binary.BigEndian.AppendUint32(p.Records, uint32(len(p.Text)))
	p.Records = binary.BigEndian.AppendUint64(p.Records, opened.Seq)
	p.Records = binary.BigEndian.AppendUint64(p.Records, uint64(opened.Time))
	p.Records = binary.BigEndian.AppendUint16(p.Records, uint16(opened.Kind))
	p.Records = binary.BigEndian.AppendUint16(p.Records, uint16(slices.Index(p.Repos, repo)))
}

func (p *TextPage) getTextStart(recordIndex int) int {
	if recordIndex == 0 {
		return 0
	}
	return p.getTextEnd(recordIndex - 1)
}

func (p *TextPage) getTextEnd(recordIndex int) int {
	return int(binary.BigEndian.Uint32(p.Records[recordIndex*recordBytes:]))
}

func (p *TextPage) decodeRecord(recordIndex int) Record {
	encoded := p.Records[recordIndex*recordBytes:]
	return Record{
		Seq:  binary.BigEndian.Uint64(encoded[recordSeqOffset:]),
		Time: entry.Time(binary.BigEndian.Uint64(encoded[recordTimeOffset:])),
		Kind: entry.Kind(binary.BigEndian.Uint16(encoded[recordKindOffset:])),
		Repo: p.Repos[binary.BigEndian.Uint16(encoded[recordRepoOffset:])],
	}
}

// Find yields the records whose text contains every word of query, and then those whose text did not fit the page.
func (p *TextPage) Find(query Query) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		recordCount := len(p.Records) / recordBytes
		for offset := 0; len(query) > 0; {
			distance := bytes.Index(p.Text[offset:], query[0])
			if distance < 0 {
				break
			}
			recordIndex := sort.Search(recordCount, func(i int) bool { return p.getTextEnd(i) > offset+distance })
			offset = p.getTextEnd(recordIndex)
			text := p.Text[p.getTextStart(recordIndex):offset]
			if query[1:].matchesFolded(text) && !yield(p.decodeRecord(recordIndex)) {
				return
			}
		}
		firstOmitted := sort.Search(recordCount, func(i int) bool { return p.getTextStart(i) > maxPageTextBytes })
		for i := firstOmitted; i < recordCount; i++ {
			if !yield(p.decodeRecord(i)) {
				return
			}
		}
	}
}

// Query holds folded words that must all occur in a text.
type Query [][]byte

// ParseQuery splits text at white space. The longest word comes first, because it is probably the rarest.
func ParseQuery(text string) Query {
	query := Query(bytes.Fields([]byte(FoldText(text))))
	slices.SortStableFunc(query, func(a, b []byte) int { return len(b) - len(a) })
	return query
}

// Matches reports whether text contains every word.
func (q Query) Matches(text string) bool { return q.matchesFolded([]byte(FoldText(text))) }

func (q Query) matchesFolded(foldedText []byte) bool {
	for _, word := range q {
		if !bytes.Contains(foldedText, word) {
			return false
		}
	}
	return true
}
