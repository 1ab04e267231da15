package controlkey

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
)

// answerLabel is the domain of an answer's signature. Another kind of command has another label.
const answerLabel = "control/answer"

// Answer is the command that answers one prompt.
type Answer struct {
	Fleet id.Fleet `cbor:"1,keyasint"`
	// Target has the prompt, and From sends the answer.
	Target id.Cell `cbor:"2,keyasint"`
	From   id.Cell `cbor:"3,keyasint"`
	// PromptID is the target's random id of the prompt, and PromptHash covers all that the person was shown.
	PromptID   id.Hash      `cbor:"4,keyasint"`
	PromptHash id.Hash      `cbor:"5,keyasint"`
	Decision   api.Decision `cbor:"6,keyasint"`
}

// HashPrompt returns the hash that an answer to prompt must have.
func HashPrompt(prompt api.Prompt) id.Hash { return id.Sum("prompt", codec.Encode(prompt)) }

// ValidateDecision reports why decision cannot answer prompt.
func ValidateDecision(prompt api.Prompt, decision api.Decision) error {
	textBytes := len(decision.Message) + len(strings.Join(decision.Choices, ""))
	isQuestion := len(prompt.Questions) > 0
	switch {
	case textBytes > api.MaxTextBytes:
		return api.Errorf(api.Usage, "the answer has %d bytes, and the limit is %d", textBytes, api.MaxTextBytes)
	case decision.Verdict == api.VerdictDeny, decision.Verdict == api.VerdictAllow && !isQuestion:
		return nil
	case !isQuestion:
		return api.Errorf(api.Usage, "the prompt asks for a permission, so the answer must allow or deny it")
	case decision.Verdict != api.VerdictChoice || len(decision.Choices) != len(prompt.Questions) ||
		slices.Contains(decision.Choices, ""):
		const format = "the prompt has %d question(s), so the answer must have a choice for each, or deny it"
		return api.Errorf(api.Usage, format, len(prompt.Questions))
	}
	for i, question := range prompt.Questions {
		if len(question.Options) > 0 && isNumberList(decision.Choices[i]) && !areLabels(question, decision.Choices[i]) {
			const format = "%.40q is not an option of question %d, which has %d; to send it as text, add a word"
			return api.Errorf(api.Usage, format, decision.Choices[i], i+1, len(question.Options))
		}
	}
	return nil
}

// NewChoiceDecision answers each question of prompt with the option that the text at its index names by its label or
// its number. Other text is a free answer.
func NewChoiceDecision(prompt api.Prompt, texts []string) api.Decision {
	if len(prompt.Questions) == 1 && prompt.Questions[0].IsMultiple {
		texts = []string{strings.Join(texts, ", ")}
	}
	decision := api.Decision{Verdict: api.VerdictChoice, Choices: slices.Clone(texts)}
	for i := range min(len(texts), len(prompt.Questions)) {
		decision.Choices[i] = resolveChoice(prompt.Questions[i], texts[i])
	}
	return decision
}

// DescribeDecision completes the phrase "Passphrase, to".
func DescribeDecision(decision api.Decision) string {
	if decision.Verdict == api.VerdictChoice {
		return fmt.Sprintf("answer %.60q", strings.Join(decision.Choices, "; "))
	}
	return string(decision.Verdict) + " this"
}

func resolveChoice(question api.Question, text string) string {
	text = strings.TrimSpace(text)
	names := []string{text}
	if question.IsMultiple && findOption(question, text) < 0 {
		names = strings.Split(text, ",")
	}
	for i, name := range names {
		index := findOption(question, strings.TrimSpace(name))
		if index < 0 {
			return text
		}
		names[i] = question.Options[index].Label
	}
	return strings.Join(names, ", ")
}

// findOption returns the index of the option whose label, or else whose number, is name. It returns -1 if there is
// none.
func findOption(question api.Question, name string) int {
	index := slices.IndexFunc(
		question.Options,
		func(option api.Option) bool { return strings.EqualFold(option.Label, name) },
	)
	if number, err := strconv.Atoi(name); index < 0 && err == nil && number >= 1 && number <= len(question.Options) {
		return number - 1
	}
	return index
}

func areLabels(question api.Question, choice string) bool {
	return !slices.ContainsFunc(strings.Split(choice, ", "), func(label string) bool {
		return !slices.ContainsFunc(question.Options, func(option api.Option) bool { return option.Label == label })
	})
}

// isNumberList reports whether text consists of single digits, which were meant as the numbers of options.
func isNumberList(text string) bool {
	return !slices.ContainsFunc(strings.Split(text, ","), func(field string) bool {
		field = strings.TrimSpace(field)
		return len(field) != 1 || field[0] < '0' || field[0] > '9'
	})
}

// NewAnswer returns the command that answers the prompt of shown, which must be what the person saw.
func NewAnswer(shown api.ItemDetails, decision api.Decision) Answer {
	return Answer{
		Fleet:      shown.Fleet,
		Target:     shown.Cell,
		From:       shown.Self,
		PromptID:   shown.Prompt.ID,
		PromptHash: HashPrompt(*shown.Prompt),
		Decision:   decision,
	}
}

// Sign returns the encoding of answer, followed by its signature.
func (u *Unlocked) Sign(answer Answer) (api.SignedAnswer, error) {
	signed, err := identity.AppendSignature(u.keys.Signer, answerLabel, codec.Encode(answer))
	return api.SignedAnswer{Signed: signed}, err
}

// DecodeUnverified returns the content of signed without checking its signature, which is enough to route it.
func DecodeUnverified(signed api.SignedAnswer) (Answer, error) {
	var answer Answer
	if len(signed.Signed) < identity.SignatureBytes {
		return Answer{}, errors.New("the answer is truncated")
	}
	if err := codec.Decode(signed.Signed[:len(signed.Signed)-identity.SignatureBytes], &answer); err != nil {
		return Answer{}, fmt.Errorf("decoding the answer: %w", err)
	}
	return answer, nil
}

// VerifyAnswer returns the content of signed if the policy permits answers, and its pinned key has signed it.
func (p Policy) VerifyAnswer(signed api.SignedAnswer) (Answer, error) {
	if !p.CanAnswer {
		return Answer{}, errors.New("that computer has not enabled answers")
	}
	if err := identity.PublicKey(p.Key.PublicKey).Verify(answerLabel, signed.Signed); err != nil {
		return Answer{}, errors.New("the answer is not signed with the control key that its computer has pinned")
	}
	return DecodeUnverified(signed)
}
