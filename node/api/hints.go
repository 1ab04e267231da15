package api

// Action identifies the next step that a Hint suggests.
type Action string

// The actions. A comment lists the arguments of an action that has any.
const (
	HintListClaims       Action = "list_claims"
	HintOpenClaim        Action = "open_claim"
	HintOpenOrNameClaim  Action = "open_or_name_claim"
	HintNameClaim        Action = "name_claim"
	HintListTasks        Action = "list_tasks"
	HintListReadyTasks   Action = "list_ready_tasks"
	HintListReservations Action = "list_reservations"
	HintUseGlob          Action = "use_glob"

	HintListInbox        Action = "list_inbox"
	HintListDestinations Action = "list_destinations"

	HintListFiles  Action = "list_files"
	HintGrantFile  Action = "grant_file" // the names of the current recipients, and the file's id
	HintRenameFile Action = "rename_file"

	HintListMemories          Action = "list_memories"
	HintNameMembers           Action = "name_members"
	HintShareMemory           Action = "share_memory"             // the steward's name
	HintShareMemoryForWriting Action = "share_memory_for_writing" // the steward's name
	HintSetSteward            Action = "set_steward"
	HintListNotes             Action = "list_notes" // the memory's name

	HintListChannels           Action = "list_channels"
	HintListLinkedChannels     Action = "list_linked_channels"
	HintCreateChannel          Action = "create_channel"
	HintReadChannel            Action = "read_channel"
	HintListMessages           Action = "list_messages"
	HintPageBackward           Action = "page_backward"
	HintPageWithoutFilters     Action = "page_without_filters"
	HintProvideSlackToken      Action = "provide_slack_token"
	HintListAttendees          Action = "list_attendees"
	HintListRows               Action = "list_rows"
	HintOmitApp                Action = "omit_app"
	HintChooseAttendeeOrViewAs Action = "choose_attendee_or_view_as"

	HintListCells          Action = "list_cells"
	HintListInvites        Action = "list_invites"
	HintReinstateCell      Action = "reinstate_cell" // the cell's id
	HintShareInChannel     Action = "share_in_channel"
	HintCreateJoinRequest  Action = "create_join_request"
	HintInviteOrRevoke     Action = "invite_or_revoke"
	HintLowerRevocationCut Action = "lower_revocation_cut" // the highest sequence number that can be pinned
	HintListEntries        Action = "list_entries"
	HintSearch             Action = "search"
	HintUseOwnerKey        Action = "use_owner_key"
	HintRejoinFleet        Action = "rejoin_fleet"
	HintRecoverCell        Action = "recover_cell"

	HintSync            Action = "sync"
	HintListPeers       Action = "list_peers"
	HintListHubs        Action = "list_hubs"
	HintShowAddresses   Action = "show_addresses"
	HintJoinOrAddHub    Action = "join_or_add_hub"
	HintCheckHubAddress Action = "check_hub_address"
	HintRestartNode     Action = "restart_node"
	HintChoosePort      Action = "choose_port"
	HintSetOrigin       Action = "set_origin"
	HintListDevices     Action = "list_devices"
)
