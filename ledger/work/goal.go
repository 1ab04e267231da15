package work

import (
	"creatura/ledger/entry"
	"creatura/ledger/id"
)

// Goal replaces the goal of an implied claim with the title of its session. It is not a step, so it does not affect
// the claim's state.
type Goal struct {
	Claim id.Hash `cbor:"1,keyasint" json:"claim"`
	Text  string  `cbor:"2,keyasint" json:"goal"`
}

func (*Goal) Kind() entry.Kind { return entry.KindGoal }
func (g *Goal) EraseText()     { entry.RedactText(&g.Text) }

// FoldGoal keeps the newest title of a claim.
func (v *View) FoldGoal(opened *entry.Opened, goal *Goal) {
	claim := v.editClaim(goal.Claim, opened.Kind)
	claim.Title.keepNewest(Note{Time: opened.Time, Text: goal.Text})
	claim.appendHistory(opened.Cell, opened.Seq)
	v.pendingBytes += len(opened.Content)
}

// CurrentGoal returns the claim's stated goal, or else its newest title, or else the goal that a hook derived.
func (s *ClaimState) CurrentGoal() string {
	if s.IsImplied && s.Title.Text != "" && s.Goal != entry.RedactedText {
		return s.Title.Text
	}
	return s.Goal
}
