package hints

import "creatura/node/api"

// wording holds the templates of one action, in which $1, $2, ... stand for the hint's arguments. An empty template
// means that the interface has no way to take the step.
type wording struct{ cli, mcp string }

// getWording is a switch instead of a map so that hooks pay nothing for it at start-up.
func getWording(action api.Action) wording {
	switch action {
	case api.HintListClaims:
		return wording{cli: "`creatura who --all` lists them", mcp: "the who tool lists them"}
	case api.HintOpenClaim:
		return wording{cli: "open another with `creatura claim`", mcp: "open another with the goal tool"}
	case api.HintOpenOrNameClaim:
		return wording{
			cli: "open one with `creatura claim`, or name one with --claim",
			mcp: "open one with the goal tool",
		}
	case api.HintNameClaim:
		return wording{cli: "name one with --claim"}
	case api.HintListTasks:
		return wording{cli: "`creatura task list` lists them", mcp: "the tasks tool lists them"}
	case api.HintListReadyTasks:
		return wording{cli: "`creatura task list --ready` shows others", mcp: "the tasks tool lists others"}
	case api.HintListReservations:
		return wording{
			cli: "`creatura reservations` lists them, and --session names a worker",
			mcp: "the who tool lists them",
		}
	case api.HintUseGlob:
		return wording{
			cli: "quote a glob, so that the shell does not expand it",
			mcp: "pass a pattern in globs instead of each path",
		}
	case api.HintListInbox:
		return wording{cli: "`creatura inbox` lists what is waiting", mcp: "the user's inbox lists what is waiting"}
	case api.HintListDestinations:
		return wording{cli: "`creatura notify list` lists them", mcp: "the user can list them"}
	case api.HintListFiles:
		return wording{cli: "`creatura cell files` lists them", mcp: "the fetch tool lists them if id is omitted"}
	case api.HintGrantFile:
		return wording{
			cli: "to get the file, run `creatura cell grant $2` on one of its recipients ($1)",
			mcp: "to get the file, ask one of its recipients ($1) to share it again",
		}
	case api.HintRenameFile:
		return wording{cli: "give another with --name", mcp: "rename the file"}
	case api.HintListMemories:
		return wording{
			cli: "`creatura memory list --all` shows them",
			mcp: "the read tool lists their channels if channel is omitted",
		}
	case api.HintNameMembers:
		return wording{cli: "give one or more with --with"}
	case api.HintShareMemory:
		return wording{
			cli: "its steward, $1, can change that with `creatura memory share`",
			mcp: "its steward, $1, can change that",
		}
	case api.HintShareMemoryForWriting:
		return wording{
			cli: "its steward, $1, can change that with `creatura memory share --write`",
			mcp: "its steward, $1, can change that",
		}
	case api.HintSetSteward:
		return wording{cli: "the owner can name another with `creatura memory steward`"}
	case api.HintListNotes:
		return wording{cli: "`creatura memory ls $1` lists them", mcp: "the notes tool lists them if ref is $1"}
	case api.HintListChannels:
		return wording{cli: "`creatura channel list` shows them", mcp: "the read tool lists them if channel is omitted"}
	case api.HintListLinkedChannels:
		return wording{cli: "`creatura channel list` shows those that are"}
	case api.HintCreateChannel:
		return wording{
			cli: "`creatura channel create` creates it again",
			mcp: "the read tool lists the others if channel is omitted",
		}
	case api.HintReadChannel:
		return wording{cli: "`creatura channel read` shows it", mcp: "the read tool shows it"}
	case api.HintListMessages:
		return wording{cli: "`creatura channel read` lists them", mcp: "the read tool lists them"}
	case api.HintPageBackward:
		return wording{cli: "--before goes further back", mcp: "before goes further back"}
	case api.HintPageWithoutFilters:
		return wording{
			cli: "use --before and --incarnation without the other options",
			mcp: "pass either before or thread",
		}
	case api.HintProvideSlackToken:
		return wording{cli: "give --token-file, or set SLACK_BOT_TOKEN"}
	case api.HintListAttendees:
		return wording{
			cli: "`creatura who` shows them, and session:ID names a session of this cell that has not appeared yet",
			mcp: "the who tool shows them",
		}
	case api.HintListRows:
		return wording{cli: "`creatura register list` shows them, and --app names another App"}
	case api.HintOmitApp:
		return wording{cli: "omit --app for the fleet's"}
	case api.HintChooseAttendeeOrViewAs:
		return wording{cli: "give either --attendee or --view-as"}
	case api.HintListCells:
		return wording{cli: "`creatura cell list` shows them", mcp: "the who tool shows those that have work"}
	case api.HintListInvites:
		return wording{cli: "`creatura invite list --all` shows them"}
	case api.HintReinstateCell:
		return wording{cli: "if the old key has revoked it, add --reinstate $1"}
	case api.HintShareInChannel:
		return wording{
			cli: "attach it to a message with `creatura channel post --file`",
			mcp: "attach it to a message with the post tool",
		}
	case api.HintCreateJoinRequest:
		return wording{cli: "make it again with `creatura cell request`"}
	case api.HintInviteOrRevoke:
		return wording{cli: "`creatura invite` adds one, and `creatura cell revoke` removes one"}
	case api.HintLowerRevocationCut:
		return wording{cli: "give --up-to $1 or less"}
	case api.HintListEntries:
		return wording{cli: "`creatura cell ledger` lists them"}
	case api.HintSearch:
		return wording{cli: "`creatura search` finds a text"}
	case api.HintUseOwnerKey:
		return wording{
			cli: "run it on the computer with the owner's key, bring that here with `creatura owner restore`, " +
				"or replace it with `creatura owner rotate`",
		}
	case api.HintRejoinFleet:
		return wording{
			cli: "to continue as the same creatura with a new key, run `creatura cell request`, " +
				"have the owner run `creatura cell endorse`, then run `creatura cell accept`",
			mcp: "ask the user to run `creatura doctor`",
		}
	case api.HintRecoverCell:
		return wording{
			cli: "bring them online, or run `creatura cell recover` to write without those entries",
			mcp: "ask the user to bring them online, or to run `creatura doctor`",
		}
	case api.HintCheckHubAddress:
		return wording{cli: "check the address, or use `creatura peer add` for a cell"}
	case api.HintSync:
		return wording{cli: "run `creatura cell sync` and try again", mcp: "try again in a moment"}
	case api.HintListPeers:
		return wording{cli: "`creatura peer list` shows them"}
	case api.HintListHubs:
		return wording{cli: "`creatura hub list` shows them"}
	case api.HintShowAddresses:
		return wording{cli: "`creatura node status` and `creatura hub run` print theirs"}
	case api.HintJoinOrAddHub:
		return wording{cli: "to join its fleet use `creatura join`, and for a hub `creatura hub add`"}
	case api.HintRestartNode:
		return wording{
			cli: "restart it with `creatura node stop`",
			mcp: "ask the user to restart it with `creatura node stop`",
		}
	case api.HintChoosePort:
		return wording{cli: "give another --port, or none"}
	case api.HintSetOrigin:
		return wording{cli: "give --origin with the https address of your proxy"}
	case api.HintListDevices:
		return wording{cli: "`creatura web devices` lists them"}
	}
	return wording{}
}
