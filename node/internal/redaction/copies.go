package redaction

import (
	"slices"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/notes"
	"creatura/ledger/work"
)

// listCopies returns the other unredacted entries to or from which creatura copied the text of original.
func listCopies(snapshot *ledger.Snapshot, original *entry.Opened) []id.Hash {
	var copies []id.Hash
	switch content := original.Value.(type) {
	case *work.Task:
		copies = listUnredactedTakes(snapshot, original.Hash)
	case *work.Claim:
		copies = listClaimCopies(snapshot, original.Hash, content)
	case *work.Decline:
		copies = listDeclineHandOffs(snapshot, original.Cell, content)
	case *work.HandOff:
		copies = listHandOffDeclines(snapshot, original, content)
	case *work.Hello:
		if admission := snapshot.Work.GetAdmission(original.Cell); admission != nil {
			copies = []id.Hash{admission.Hash}
		}
	case *work.Artifact:
		copies = snapshot.Work.ListGrants(original.Hash)
	case *notes.Note:
		copies = snapshot.Notes().ListMoves(original.Hash, content.Text)
	}
	return slices.DeleteFunc(copies, func(hash id.Hash) bool {
		return hash == original.Hash || snapshot.Trust().Redaction(hash) != nil
	})
}

// listClaimCopies returns the task that has the goal of claim, that task's takes, the claim's titles, the resumes that
// repeat its session context, and its session's usage and output, which repeat its repository and branch.
func listClaimCopies(snapshot *ledger.Snapshot, claimID id.Hash, claim *work.Claim) []id.Hash {
	var copies []id.Hash
	if snapshot.Work.GetTask(claim.Task) != nil {
		copies = append(listUnredactedTakes(snapshot, claim.Task), claim.Task)
	}
	steps := findSteps(snapshot, claimID, func(step *ledger.ListedEntry) bool {
		resume, ok := step.Value.(*work.Resume)
		return step.Kind == entry.KindGoal || ok && resume.SessionContext == claim.SessionContext
	})
	copies = append(copies, steps...)
	for _, kind := range []entry.Kind{entry.KindUsage, entry.KindOutput} {
		for _, listed := range snapshot.ListSessionEntries(claim.Session, kind) {
			copies = append(copies, listed.Hash)
		}
	}
	return copies
}

// listUnredactedTakes returns the claims that still contain a task's goal.
func listUnredactedTakes(snapshot *ledger.Snapshot, taskID id.Hash) []id.Hash {
	return slices.DeleteFunc(snapshot.Work.ListTaskClaims(taskID), func(take id.Hash) bool {
		claim := snapshot.Work.GetClaim(take)
		return claim == nil || claim.Goal == entry.RedactedText || snapshot.Trust().Redaction(take) != nil
	})
}

// listUnredactedTitles reads the history of a claim only if its newest title has its text.
func listUnredactedTitles(snapshot *ledger.Snapshot, claimID id.Hash) []id.Hash {
	claim := snapshot.Work.GetClaim(claimID)
	if claim == nil || claim.Title.Text == "" || claim.Title.Text == entry.RedactedText {
		return nil
	}
	return findSteps(snapshot, claimID, func(step *ledger.ListedEntry) bool {
		return step.Kind == entry.KindGoal && snapshot.Trust().Redaction(step.Hash) == nil
	})
}

func findSteps(snapshot *ledger.Snapshot, claimID id.Hash, isMatch func(*ledger.ListedEntry) bool) []id.Hash {
	claim := snapshot.Work.GetClaim(claimID)
	if claim == nil {
		return nil
	}
	var steps []id.Hash
	for _, step := range snapshot.ListClaimHistory(claim) {
		if isMatch(step) {
			steps = append(steps, step.Hash)
		}
	}
	return steps
}

// listDeclineHandOffs returns the hand-offs that cell wrote, with the same reason, when it declined a task it held.
func listDeclineHandOffs(snapshot *ledger.Snapshot, cell id.Cell, decline *work.Decline) []id.Hash {
	isCopy := func(step *ledger.ListedEntry) bool {
		handOff, ok := step.Value.(*work.HandOff)
		return ok && step.Cell == cell && handOff.Reason == decline.Reason
	}
	var handOffs []id.Hash
	for _, take := range snapshot.Work.ListTaskClaims(decline.Task) {
		handOffs = append(handOffs, findSteps(snapshot, take, isCopy)...)
	}
	return handOffs
}

// listHandOffDeclines is the inverse of listDeclineHandOffs. At most one Unreserve entry separates the two.
func listHandOffDeclines(snapshot *ledger.Snapshot, original *entry.Opened, handOff *work.HandOff) []id.Hash {
	successors := slices.Concat(
		snapshot.ListEntriesAt(original.Cell, original.Seq+1),
		snapshot.ListEntriesAt(original.Cell, original.Seq+2),
	)
	var declines []id.Hash
	for _, successor := range successors {
		if decline, ok := successor.Value.(*work.Decline); ok && decline.Reason == handOff.Reason {
			declines = append(declines, successor.Hash)
		}
	}
	return declines
}
