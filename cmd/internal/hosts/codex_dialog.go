package hosts

import (
	"cmp"
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"creatura/node/api"
	"creatura/node/codexdaemon"
)

const codexQuestionTool = "request_user_input"

// relayCodexDialogs answers through the daemon, because a hook that Codex waits for would hide the dialog. It serves
// the thread's dialogs in order until none is open.
func relayCodexDialogs(ctx context.Context, codexHome string, call *Call, ask AskFunc) {
	thread, err := codexdaemon.JoinThread(ctx, codexHome, cmp.Or(call.Agent, call.Session))
	if err != nil {
		return
	}
	defer thread.Close()
	for request := range thread.ScanRequests() {
		prompt, err := describeCodexRequest(thread, request)
		if err != nil {
			return
		}
		decision := ask(request.Context, shortenSummary(prompt, call.Directory), true)
		if decision.Verdict == "" {
			continue
		}
		// A denial has no field for a message. Steering comes first, so that the model's next request has it.
		if decision.Message != "" {
			_ = thread.Steer(request, decision.Message) // The denial must take effect even without its message.
		}
		if thread.Respond(request, convertCodexDecision(request, decision)) != nil {
			return
		}
	}
}

func describeCodexRequest(thread *codexdaemon.Thread, request *codexdaemon.Request) (api.Prompt, error) {
	if request.Method == codexdaemon.UserInputMethod {
		return newQuestionPrompt(codexQuestionTool, request.Params.Get("questions")), nil
	}
	// The omitted members identify the request, or belong to decisions that creatura does not offer.
	var members []string
	request.Params.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "threadId", "turnId", "itemId", "approvalId", "startedAtMs", "commandActions", "availableDecisions",
			"proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments":
		default:
			members = append(members, key.Raw+":"+value.Raw)
		}
		return true
	})
	input := gjson.Parse("{" + strings.Join(members, ",") + "}")
	if request.Method == codexdaemon.CommandMethod {
		return newPrompt("shell", input), nil
	}
	changes, err := thread.ListFileChanges(request)
	prompt := newPrompt(codexEditTool, input)
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Get("path").Str)
		prompt.Text = strings.TrimPrefix(prompt.Text+"\n"+newPrompt("", change).Text, "\n")
	}
	prompt.Summary = strings.Join(paths, ", ")
	return prompt, err
}

func convertCodexDecision(request *codexdaemon.Request, decision api.Decision) any {
	switch {
	case request.Method == codexdaemon.UserInputMethod:
		answers := map[string]any{}
		questions := request.Params.Get("questions").Array()
		for i, choice := range decision.Choices {
			answers[questions[i].Get("id").Str] = map[string][]string{"answers": {choice}}
		}
		return map[string]any{"answers": answers}
	case decision.Verdict == api.VerdictAllow:
		return map[string]string{"decision": "accept"}
	default:
		return map[string]string{"decision": "decline"}
	}
}
