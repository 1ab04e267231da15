package controlkey

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
)

// runLabel is the domain of a run's signature.
const runLabel = "control/run"

// SignRun signs the command of shown together with its prompt. shown must be what the person saw.
func (u *Unlocked) SignRun(shown api.RunDraft) (api.AddRunRequest, error) {
	shown.Command.PromptHash = shown.Command.HashPrompt(shown.Prompt)
	signed, err := identity.AppendSignature(u.keys.Signer, runLabel, codec.Encode(shown.Command))
	return api.AddRunRequest{Prompt: shown.Prompt, Signed: signed}, err
}

// AcceptedRun is a command that a policy permits, with the clone and the tool that it names.
type AcceptedRun struct {
	Repo RunRepo
	Tool string
}

// VerifyRun reports why self, a cell of fleet, must not start task at now. The caller must also check that the command
// was not replayed, and that its author is not revoked.
func (p Policy) VerifyRun(
	task *work.Authored[work.Task],
	fleet id.Fleet,
	self id.Cell,
	now time.Time,
) (AcceptedRun, error) {
	if len(p.Runs.Repos) == 0 {
		return AcceptedRun{}, errors.New("it has not enabled runs; `creatura control enable --run DIR` does that")
	}
	if err := identity.PublicKey(p.Key.PublicKey).Verify(runLabel, task.Content.Run); err != nil {
		return AcceptedRun{}, errors.New("the run is not signed with the control key that it has pinned")
	}
	command := task.Content.Run.DecodeUnverified()
	targetIndex := command.FindTarget(self)
	switch {
	case command.Fleet != fleet || targetIndex < 0:
		return AcceptedRun{}, errors.New("the run was signed for another computer")
	case command.From != task.Cell:
		return AcceptedRun{}, errors.New("the run was signed on another computer than the one that sent it")
	case command.PromptHash != command.HashPrompt(task.Content.Goal):
		return AcceptedRun{}, errors.New("the prompt differs from the one that was signed")
	case now.After(command.ExpiresAt.Std()):
		return AcceptedRun{}, errors.New("the run has expired")
	}
	target := command.Targets[targetIndex]
	repoIndex := slices.IndexFunc(p.Runs.Repos, func(repo RunRepo) bool { return repo.Name == target.Repo })
	if repoIndex < 0 {
		return AcceptedRun{}, fmt.Errorf("it has not enabled runs in %.200q", target.Repo)
	}
	if !slices.Contains(p.Runs.Tools, target.Tool) {
		return AcceptedRun{}, fmt.Errorf("it has not enabled runs of %.40q", target.Tool)
	}
	return AcceptedRun{Repo: p.Runs.Repos[repoIndex], Tool: target.Tool}, nil
}

// NewRunOffer returns what the fleet may know of the policy.
func (p Policy) NewRunOffer() *work.RunOffer {
	if len(p.Runs.Repos) == 0 {
		return new(work.RunOffer)
	}
	offer := &work.RunOffer{Tools: p.Runs.Tools, PublicKey: p.Key.PublicKey, KeyCiphertext: p.Key.Ciphertext}
	for _, repo := range p.Runs.Repos {
		offer.Repos = append(offer.Repos, repo.Name)
	}
	return offer
}
