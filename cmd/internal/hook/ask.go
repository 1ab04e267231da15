package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"creatura/gossip/syncutil"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/controlkey"
	"creatura/node/home"
)

const (
	// maxDialogEventBytes allows for the escapes in the JSON of the longest prompt.
	maxDialogEventBytes = 4 * api.MaxPromptBytes
	askRetryDelay       = 100 * time.Millisecond
	// maxAskFailureCount lets a node restart, but keeps hooks from accumulating while it stays stopped.
	maxAskFailureCount = 600
	// runPromptTimeout is how long a run waits for an answer. The tool then denies the call, and continues.
	runPromptTimeout = 30 * time.Minute
)

// eventBuffer keeps a copy of the event, unless that exceeds maxDialogEventBytes.
type eventBuffer struct {
	content     bytes.Buffer
	isTruncated bool
}

func (b *eventBuffer) Write(chunk []byte) (int, error) {
	b.isTruncated = b.isTruncated || b.content.Len()+len(chunk) > maxDialogEventBytes
	if !b.isTruncated {
		b.content.Write(chunk)
	}
	return len(chunk), nil
}

// relayDialog puts the session's open dialog in the inbox, and passes an answer from there to the host tool. Without
// an answer it prints nothing, which leaves the dialog as it is.
func relayDialog(ctx context.Context, inv *invocation) int {
	if inv.isInRun() && !inv.host.HasApproveHook {
		return relayRunPrompt(ctx, inv)
	}
	if inv.host.RelayDialog == nil || inv.isInRun() || inv.event.isTruncated {
		return exitOK
	}
	inv.runTimer.Stop()
	event := gjson.ParseBytes(inv.event.content.Bytes())
	if response := inv.host.RelayDialog(ctx, inv.call, event, inv.awaitAnswer); response != nil {
		_ = inv.writeResponse(response)
	}
	return exitOK
}

// isInRun reports whether the session belongs to a run, and so has no terminal.
func (inv *invocation) isInRun() bool { return os.Getenv(home.RunVariable) != "" }

// relayRunPrompt blocks a run's prompt until it is answered from the inbox. If nobody can answer, it prints nothing,
// which denies the call. In any other session it exits at once, because the dialog would wait for it.
func relayRunPrompt(ctx context.Context, inv *invocation) int {
	if !inv.isInRun() || inv.host.RelayRunPrompt == nil || inv.event.isTruncated {
		return exitOK
	}
	if policy, _ := controlkey.LoadPolicy(inv.home.ControlPolicyPath()); !policy.CanAnswer {
		return exitOK
	}
	inv.runTimer.Stop()
	ctx, cancel := context.WithTimeout(ctx, runPromptTimeout)
	defer cancel()
	ask := func(ctx context.Context, prompt api.Prompt, _ bool) api.Decision {
		decision := inv.awaitAnswer(ctx, prompt, true)
		if decision.Verdict == api.VerdictDeny && inv.recordDenial() != nil {
			return api.Decision{} // The tool then denies the call, and reports that itself.
		}
		return decision
	}
	event := gjson.ParseBytes(inv.event.content.Bytes())
	if response := inv.host.RelayRunPrompt(ctx, inv.call, event, ask); response != nil {
		_ = inv.writeResponse(response)
	}
	return exitOK
}

// recordDenial tells the run's supervisor of a denial, because Codex's output omits a call that a hook denies.
func (inv *invocation) recordDenial() error {
	var taskID id.Hash
	if err := taskID.UnmarshalText([]byte(os.Getenv(home.RunVariable))); err != nil {
		return err
	}
	file, err := os.OpenFile(inv.home.RunDenialsPath(taskID), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, inv.call.ToolName)
	return errors.Join(err, file.Close())
}

func (inv *invocation) awaitAnswer(ctx context.Context, prompt api.Prompt, isClosedByCaller bool) api.Decision {
	nodeClient := client.New(inv.home, nil) // The recording hook starts the node.
	defer nodeClient.Close()
	if !isClosedByCaller {
		inv.waitForBackgroundHooks() // A tool call that is recorded after OpenedAt closes the prompt.
	}
	request := api.AskRequest{
		Session:          inv.call.Session,
		Prompt:           prompt,
		OpenedAt:         entry.NewTime(inv.startedAt),
		IsClosedByCaller: isClosedByCaller,
	}
	for range maxAskFailureCount {
		decision, err := client.Call(ctx, nodeClient, api.AwaitAnswer, request)
		if err == nil {
			return decision
		}
		if api.HasCode(err, api.Usage) || !syncutil.Sleep(ctx, askRetryDelay) {
			break
		}
	}
	return api.Decision{}
}
