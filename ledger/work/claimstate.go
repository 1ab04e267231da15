package work

import (
	"cmp"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
)

// maxHeadCount limits a claim's heads, and separately its missing parents. Only abuse reaches it. Beyond it, cells may
// disagree on that claim until the abusive cell is revoked.
const maxHeadCount = 1 << 13

// ClaimState is the fold of the entries of one claim.
type ClaimState struct {
	ID id.Hash `cbor:"-"`
	// IsOpened is false if steps have arrived before the Claim entry.
	IsOpened  bool       `cbor:"1,keyasint,omitempty"`
	Goal      string     `cbor:"2,keyasint,omitempty"`
	IsImplied bool       `cbor:"3,keyasint,omitempty"`
	StartedAt entry.Time `cbor:"4,keyasint,omitempty"`
	Holder    Holder     `cbor:"5,keyasint"`
	// Heads are the entries that no other entry has as a parent.
	Heads []Head `cbor:"6,keyasint"`
	// MissingParents are the entries that were referenced before they arrived.
	MissingParents []id.Hash `cbor:"7,keyasint,omitempty"`
	// Release is the highest-ranked Release entry. No later step clears it.
	Release *Head `cbor:"8,keyasint,omitempty"`
	// Note is the newest progress row.
	Note Note `cbor:"9,keyasint,omitzero"`

	// History locates the entries that are not in one of the PageCount full history pages.
	History    []LogRange `cbor:"10,keyasint,omitempty"`
	PageCount  int        `cbor:"11,keyasint,omitempty"`
	Task       id.Hash    `cbor:"12,keyasint,omitzero"`
	IsImported bool       `cbor:"13,keyasint,omitempty"`
	// Patch is the newest patch that a hand-off attached. Only another patch supersedes it.
	Patch PatchRef `cbor:"14,keyasint,omitzero"`
	// AppliedPatch is the newest patch that a resume applied.
	AppliedPatch PatchRef `cbor:"15,keyasint,omitzero"`
	// Title is the text of the newest Goal entry.
	Title Note `cbor:"16,keyasint,omitzero"`
	// HandOffReason is that of the newest deliberate hand-off.
	HandOffReason Note `cbor:"17,keyasint,omitzero"`
	// FinalBranch is that of the newest hand-off that has one.
	FinalBranch Note `cbor:"18,keyasint,omitzero"`
}

// PatchRef is a shared file that contains a claim's work, with the rank and the writer of the entry that references it.
type PatchRef struct {
	Rank Rank    `cbor:"1,keyasint"`
	Cell id.Cell `cbor:"2,keyasint"`
	File id.Hash `cbor:"3,keyasint,omitzero"`
}

func (p *PatchRef) keepNewest(other PatchRef) {
	if other.Rank.compare(p.Rank) > 0 {
		*p = other
	}
}

// Rank orders concurrent entries of one claim. Epoch has priority, so that a late entry of a former holder cannot undo
// a resume.
type Rank struct {
	_     struct{} `cbor:",toarray"`
	Epoch uint32
	Time  entry.Time
	Hash  id.Hash
}

func (r Rank) compare(other Rank) int {
	return cmp.Or(cmp.Compare(r.Epoch, other.Epoch), cmp.Compare(r.Time, other.Time), r.Hash.Compare(other.Hash))
}

// Holder is the cell and the session that last opened or resumed a claim.
type Holder struct {
	Rank Rank    `cbor:"1,keyasint"`
	Cell id.Cell `cbor:"2,keyasint"`
	SessionContext
}

func (h *Holder) keepNewest(other Holder) {
	if other.Rank.compare(h.Rank) > 0 {
		*h = other
	}
}

// Head holds the fields of an entry that determine a claim's state if it is the latest.
type Head struct {
	Rank         Rank       `cbor:"1,keyasint"`
	Kind         entry.Kind `cbor:"2,keyasint"`
	IsBlocked    bool       `cbor:"3,keyasint,omitempty"`
	IsEscalated  bool       `cbor:"4,keyasint,omitempty"`
	IsWorkerDead bool       `cbor:"5,keyasint,omitempty"`
	IsAutomatic  bool       `cbor:"6,keyasint,omitempty"`
	IsReplaced   bool       `cbor:"7,keyasint,omitempty"`
}

// Note is a text with the time of its entry.
type Note struct {
	_    struct{} `cbor:",toarray"`
	Time entry.Time
	Text string
}

// keepNewest ignores an empty text, and breaks a tie in time by the text.
func (n *Note) keepNewest(other Note) {
	if other.Text != "" && cmp.Or(cmp.Compare(other.Time, n.Time), cmp.Compare(other.Text, n.Text)) > 0 {
		*n = other
	}
}

// LogRange lists sequence numbers in one cell's log.
type LogRange struct {
	_    struct{} `cbor:",toarray"`
	Cell id.Cell
	Seqs []uint64
}

func (s *ClaimState) clone() ClaimState {
	cloned := *s
	cloned.Heads = slices.Clone(s.Heads)
	cloned.MissingParents = slices.Clone(s.MissingParents)
	cloned.History = slices.Clone(s.History)
	return cloned
}

// estimateBytes returns the approximate size of the encoded state.
func (s *ClaimState) estimateBytes() int {
	const fixedBytes, headBytes = 1 << 10, 64
	textBytes := len(s.Goal) + len(s.Note.Text) + len(s.Title.Text) + len(s.HandOffReason.Text) +
		len(s.FinalBranch.Text) + s.Holder.textBytes()
	return fixedBytes + headBytes*(len(s.Heads)+len(s.MissingParents)) + textBytes
}

// Latest returns the entry that determines the claim's state: its release, or else the highest-ranked head.
func (s *ClaimState) Latest() Head {
	if s.Release != nil {
		return *s.Release
	}
	if len(s.Heads) == 0 {
		return Head{}
	}
	return slices.MaxFunc(s.Heads, func(a, b Head) int { return a.Rank.compare(b.Rank) })
}

// IsEnded reports whether the claim is handed off or released.
func (s *ClaimState) IsEnded() bool {
	kind := s.Latest().Kind
	return kind == entry.KindHandOff || kind == entry.KindRelease
}

// NextStep returns the step that has the claim's current heads as its parents.
func (s *ClaimState) NextStep() Step {
	step := Step{Claim: s.ID, Epoch: s.Holder.Rank.Epoch}
	for _, head := range s.Heads[:min(len(s.Heads), maxParentCount)] {
		step.ParentHashes = append(step.ParentHashes, head.Rank.Hash)
	}
	if len(step.ParentHashes) == 1 && step.ParentHashes[0] == s.ID {
		step.ParentHashes = nil
	}
	return step
}

// NewResume returns the content that resumes the claim in session.
func (s *ClaimState) NewResume(session SessionContext) *Resume {
	resume := &Resume{Step: s.NextStep(), SessionContext: session}
	resume.Epoch++
	return resume
}

func (s *ClaimState) applyEntry(opened *entry.Opened) {
	head := Head{Kind: opened.Kind, Rank: Rank{Time: opened.Time, Hash: opened.Hash}}
	if step := GetStep(opened.Value); step != nil {
		head.Rank.Epoch = step.Epoch
		for _, parent := range step.Parents() {
			s.supersedeParent(parent)
		}
	}
	switch content := opened.Value.(type) {
	case *Claim:
		s.IsOpened = true
		s.Goal = content.Goal
		s.IsImplied = content.IsImplied
		s.StartedAt = opened.Time
		s.Task = content.Task
		s.IsImported = content.IsImported
		s.Holder.keepNewest(Holder{Rank: head.Rank, Cell: opened.Cell, SessionContext: content.SessionContext})
	case *Resume:
		s.Holder.keepNewest(Holder{Rank: head.Rank, Cell: opened.Cell, SessionContext: content.SessionContext})
		if content.Patch != (id.Hash{}) {
			s.AppliedPatch.keepNewest(PatchRef{Rank: head.Rank, Cell: opened.Cell, File: content.Patch})
		}
	case *Progress:
		head.IsBlocked = content.IsBlocked
		head.IsEscalated = content.IsEscalated
		s.Note.keepNewest(Note{Time: opened.Time, Text: content.Row})
	case *HandOff:
		head.IsWorkerDead = content.IsWorkerDead
		head.IsAutomatic = content.isAutomatic()
		head.IsReplaced = content.IsReplaced
		s.FinalBranch.keepNewest(Note{Time: opened.Time, Text: content.Branch})
		if !head.IsAutomatic && !head.IsWorkerDead {
			s.HandOffReason.keepNewest(Note{Time: opened.Time, Text: content.Reason})
		}
		if content.Patch != nil {
			s.Patch.keepNewest(PatchRef{Rank: head.Rank, Cell: opened.Cell, File: *content.Patch})
		}
	case *Release:
		if s.Release == nil || head.Rank.compare(s.Release.Rank) > 0 {
			s.Release = new(head)
		}
	}
	s.addHead(head)
	s.appendHistory(opened.Cell, opened.Seq)
}

// supersedeParent removes parent from the heads. A parent that is not a head has either not arrived or was superseded
// before. To record it as missing is harmless in the second case, because it is not folded again.
func (s *ClaimState) supersedeParent(parent id.Hash) {
	if i := slices.IndexFunc(s.Heads, func(head Head) bool { return head.Rank.Hash == parent }); i >= 0 {
		s.Heads = slices.Delete(s.Heads, i, i+1)
	} else if len(s.MissingParents) < maxHeadCount && !slices.Contains(s.MissingParents, parent) {
		s.MissingParents = append(s.MissingParents, parent)
	}
}

// addHead adds head, unless one of its children arrived first.
func (s *ClaimState) addHead(head Head) {
	if i := slices.Index(s.MissingParents, head.Rank.Hash); i >= 0 {
		s.MissingParents = slices.Delete(s.MissingParents, i, i+1)
	} else if len(s.Heads) < maxHeadCount {
		s.Heads = append(s.Heads, head)
	}
}

func (s *ClaimState) appendHistory(cell id.Cell, seq uint64) {
	if len(s.History) == 0 || s.History[len(s.History)-1].Cell != cell {
		s.History = append(s.History, LogRange{Cell: cell})
	}
	last := &s.History[len(s.History)-1]
	last.Seqs = append(last.Seqs, seq)
}
