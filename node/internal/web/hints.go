package web

import (
	"strings"

	"creatura/node/api"
)

// formatError returns err as the page displays it, with its hint worded in terms of the page's views.
func formatError(err error) *api.Error {
	failure := api.AsError(err)
	if wording := formatHint(failure.Hint); wording != "" {
		failure.Message += "; " + wording
	}
	return failure
}

// formatHint returns an empty string for a step that the page does not offer.
func formatHint(hint api.Hint) string {
	switch hint.Action {
	case api.HintListClaims:
		return "the Board and Timeline views show them"
	case api.HintListTasks, api.HintListReadyTasks:
		return "the Tasks view lists them"
	case api.HintListChannels:
		return "the Channels view lists them"
	case api.HintCreateChannel:
		return "the Channels view lists the others"
	case api.HintListMemories:
		return "the Channels view lists their channels"
	case api.HintShareMemory, api.HintShareMemoryForWriting:
		return "its steward, " + strings.Join(hint.Args, "") + ", can change that"
	case api.HintListInbox:
		return "the Inbox view lists what is open"
	case api.HintListFiles:
		return "the Files view lists them"
	case api.HintListNotes:
		return "the Notes view lists them"
	case api.HintListCells, api.HintListPeers:
		return "the Mesh view shows them"
	case api.HintSync:
		return "try again in a moment"
	case api.HintRejoinFleet, api.HintRecoverCell:
		return "`creatura doctor` in a terminal shows the next step"
	case api.HintRestartNode:
		return "run `creatura node stop` in a terminal, and then `creatura web`"
	default:
		return ""
	}
}
