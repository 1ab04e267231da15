package inbox

import (
	"context"
	"errors"
	"time"

	"creatura/gossip/rpc"
	"creatura/ledger"
	"creatura/ledger/control"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/controlkey"
	"creatura/node/internal/database"
	"creatura/node/internal/lookup"
	"creatura/node/scrub"
)

const (
	answerTimeout     = 10 * time.Second
	toolNameRuneCount = 64
)

func (s *Service) sendAnswer(ctx context.Context, signed api.SignedAnswer) (api.None, error) {
	answer, err := controlkey.DecodeUnverified(signed)
	if err != nil {
		return api.None{}, api.Errorf(api.Usage, "%v", err)
	}
	if answer.Target == s.DB.Self() {
		return api.None{}, s.acceptAnswer(ctx, s.DB.Self(), signed)
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err = s.callCell(ctx, answer.Target, methodAnswer, signed.Signed, new(bool))
	rejection, isRejected := errors.AsType[*rpc.RemoteError](err)
	switch {
	case err == nil:
		return api.None{}, nil
	case isRejected && rejection.Code == string(api.Conflict):
		return api.None{}, api.Errorf(api.Conflict, "%v", rejection)
	case isRejected:
		return api.None{}, api.Errorf(api.Failed, "%v", rejection)
	case errors.Is(err, errNotConnected):
		cause := api.Errorf(api.Unreachable, "the answer was not sent, because its computer is unreachable")
		return api.None{}, api.WithHint(cause, api.HintListPeers)
	default:
		cause := api.Errorf(api.Unreachable, "the answer may or may not have arrived: %v", err)
		return api.None{}, api.WithHint(cause, api.HintListInbox)
	}
}

// acceptAnswer passes an answer from sender to the hook that waits for it, if this home's policy and key permit that.
func (s *Service) acceptAnswer(ctx context.Context, sender id.Cell, signed api.SignedAnswer) error {
	policy, err := controlkey.LoadPolicy(s.PolicyPath)
	if err != nil {
		return err
	}
	answer, err := policy.VerifyAnswer(signed)
	if err != nil {
		return err
	}
	trust := s.DB.Trust()
	if answer.Fleet != trust.Fleet() || answer.Target != s.DB.Self() {
		return errors.New("the answer was signed for another computer")
	}
	if answer.From != sender || !trust.IsActiveMember(sender) {
		return errors.New("the answer was signed on another computer than the one that sent it")
	}
	prompt, claimID, err := s.Tracker.TakePrompt(answer.PromptID, func(prompt api.Prompt) error {
		if controlkey.HashPrompt(prompt) != answer.PromptHash {
			return api.Errorf(api.Conflict, "the prompt differs from the one that was shown, so it was not answered")
		}
		return controlkey.ValidateDecision(prompt, answer.Decision)
	})
	if err != nil {
		return err
	}
	if prompt == nil {
		return api.Errorf(api.Conflict, "the answer came too late: the prompt was already answered or closed")
	}

	// No answer takes effect without its entry.
	record := &control.Answer{
		Claim:          claimID,
		From:           sender,
		KeyFingerprint: controlkey.FormatFingerprint(policy.Key),
		ToolName:       lookup.TruncateLine(scrub.MaskSecrets(prompt.Prompt.ToolName), toolNameRuneCount),
		Decision:       string(answer.Decision.Verdict),
	}
	_, err = s.DB.Write(context.WithoutCancel(ctx), func(tx *ledger.Tx) (api.None, error) {
		_, err := tx.Append(record, database.Now())
		return api.None{}, err
	})
	if err != nil {
		answer.Decision = api.Decision{}
	}
	s.DB.Lifecycle.ReportError("recording the end of a prompt", s.Tracker.FinishPrompt(prompt, answer.Decision))
	return err
}
