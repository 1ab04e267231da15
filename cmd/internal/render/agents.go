package render

import (
	"fmt"
	"strings"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/node/api"
)

// maxChannelListBytes bounds the list of unread channels in an agent's context. The first channel is always listed.
const maxChannelListBytes = 160

// FormatAttention returns the context that a hook adds to a prompt, or "" if there is nothing new. It has no message
// text, and it states facts, because a model may treat an instruction as prompt injection.
func FormatAttention(summary api.AttentionSummary, session string) string {
	var text strings.Builder
	for _, notification := range summary.Notifications {
		fmt.Fprintln(&text, "creatura:", terminal.SanitizeText(notification))
	}
	text.WriteString(formatBriefing(summary.Briefing))
	if len(summary.Channels) == 0 {
		return text.String()
	}
	command := "creatura channel read CHANNEL --unread"
	if memory.ValidateName(session) == nil { // A valid name needs no shell quoting.
		command += " --session " + session
	}
	text.WriteString("New in creatura's channels:\n")
	text.WriteString(formatUnreadChannels(summary))
	fmt.Fprintf(&text, "creatura's read tool shows them, as does `%s`.\n", command)
	return text.String()
}

func formatBriefing(briefing api.Briefing) string {
	var text strings.Builder
	if claim := briefing.ContinuedClaim; claim != (id.Hash{}) {
		const format = "creatura: This session continues claim %s, which your user resumed in this directory. " +
			"The show tool has its goal and history, and the release tool completes it.\n"
		fmt.Fprintf(&text, format, claim.Short())
	}
	for _, item := range []struct {
		count        int
		noun, suffix string
	}{
		{briefing.WarningCount, "warning", "for everyone; the who tool lists warnings"},
		{briefing.HandOffCount, "hand-off", "in this repository; the who tool lists hand-offs, and resume continues one"},
		{briefing.TaskCount, "task", "for this computer; the tasks tool lists tasks"},
	} {
		if item.count > 0 {
			fmt.Fprintf(
				&text,
				"creatura: %s %s.\n",
				terminal.FormatCount(item.count, "open "+item.noun, "open "+item.noun+"s"),
				item.suffix,
			)
		}
	}
	return text.String()
}

func formatUnreadChannels(summary api.AttentionSummary) string {
	var list strings.Builder
	for i, channel := range summary.Channels {
		line := fmt.Sprintf("- %s: %d unread", channel.Channel, channel.UnreadCount)
		if channel.MentionCount > 0 {
			line += fmt.Sprintf(", %d for you", channel.MentionCount)
		}
		if i > 0 && list.Len()+len(line) > maxChannelListBytes {
			omitted := terminal.FormatCount(len(summary.Channels)-i, "more channel", "more channels")
			fmt.Fprintf(&list, "- and %s\n", omitted)
			break
		}
		fmt.Fprintln(&list, line)
	}
	return list.String()
}

// FormatEditConflicts returns the reason that the guard hook gives an agent for a blocked edit.
func FormatEditConflicts(conflicts []api.EditConflict) string {
	var text strings.Builder
	text.WriteString("creatura stopped this edit once, because another worker may be in the same file:\n")
	for _, conflict := range conflicts {
		fmt.Fprintf(&text, "- %s.\n", terminal.SanitizeText(conflict.FormatExplanation()))
	}
	text.WriteString("The quoted words are theirs. You can work elsewhere, or mention them in the team channel. ")
	text.WriteString("If the edit is still right, the same edit will now pass.")
	return text.String()
}

// FormatWakePrompt returns the prompt that wakes a session. Its only user-supplied text is a channel name.
func FormatWakePrompt(wake api.Wake) string {
	if wake.Channel != "" {
		return fmt.Sprintf("you were mentioned in %s. creatura's read tool shows the message.", wake.Channel)
	}
	return fmt.Sprintf("task %s was assigned to this computer. creatura's tasks tool shows it.", wake.Task.Short())
}
