package store

import (
	"encoding/binary"
	"slices"
)

// Format is the version of the tables' layout. Formats differ only in their views, so a store in an earlier format
// is migrated by a rebuild.
const Format = 2

// Table is the prefix of a family of keys. All tables are declared in this file, so that none is a prefix of another
// (apart from Views, which spans all views). The comment on each reads "key parts: value".
type Table string

// Tables that every ledger has, at a hub too.
const (
	Records     Table = "t" // hash: trust record
	Logs        Table = "l" // cell: the segments of its log
	Batches     Table = "r" // cell, segment, last sequence number: entries
	PendingJobs Table = "c" // job name: state of a job that must resume after a crash
)

// RebuildPending is the key that exists from the commit that invalidates the views until they are rebuilt. Its value
// is empty, unless the views are in an earlier format.
var RebuildPending = PendingJobs.Key([]byte("refold"))

// ExpectedEntryCount is the key of the size of the ledger that is being downloaded, which is otherwise zero or absent.
var ExpectedEntryCount = PendingJobs.Key([]byte("download"))

// Views are folded from entries, and can be deleted and rebuilt.
const (
	Views             Table = "v"
	Claims            Table = "vc" // claim that is not open: state
	ClaimHistories    Table = "vr" // claim, page: references to its older steps
	OpenClaims        Table = "vo" // open claim: state
	OrphanClaims      Table = "vO" // claim whose steps arrived before it: copy of its state
	UnfinishedClaims  Table = "vd" // time, claim: copy of its state
	EndedClaims       Table = "v4" // repository, inverted time of its end, claim
	Hellos            Table = "vh" // cell: latest Hello
	Warnings          Table = "vw" // time, entry: warning
	Hubs              Table = "vu" // address: whether the fleet uses the hub
	Admissions        Table = "vA" // cell: name under which it was endorsed
	RootCommits       Table = "vX" // repository name: root commits
	RevocationReasons Table = "vf" // cell: reason for its revocation
	Files             Table = "vF" // entry: shared file
	FileGrants        Table = "vg" // file, entry: later wraps of the file's key
	ClaimFiles        Table = "vt" // claim, entry: file attached to the claim
	Coverage          Table = "vk" // key: wrap counts and requests by cell
	RequestedKeys     Table = "va" // key with an outstanding request
	MissingKeys       Table = "vl" // cell, key: entries that await the key
	KeyMetadata       Table = "vb" // cell, key: metadata that the cell published for its key

	MembershipLogs      Table = "vm" // memory: all its membership entries
	Titles              Table = "vT" // memory: name
	MembershipCopies    Table = "v1" // memory: its newest copy for guests
	Attachments         Table = "v2" // memory, file that a message in it refers to
	ReporterClaims      Table = "v3" // reporter, entry of its log that may be a claim
	UnauthorizedEntries Table = "vW" // cell, key: entries that await their grant
	Notes               Table = "vn" // memory, address: current version
	NoteVersions        Table = "vv" // memory, address, entry: version
	Channels            Table = "vC" // memory, address: channel
	Messages            Table = "vM" // channel, number: message
	Transcripts         Table = "vs" // channel, incarnation, version: message number
	Threads             Table = "vH" // channel, root message: numbers of its replies
	Mentions            Table = "v@" // attendee, channel: numbers of the messages that mention the attendee
	Receipts            Table = "vR" // channel, key, attendee, cell: read position
	Actors              Table = "vV" // handle, attendee: attendee
	Register            Table = "vG" // attendee, channel, App: row

	Tasks           Table = "vj" // task: state
	OpenTasks       Table = "vJ" // task
	OpenRuns        Table = "vQ" // open task that is a run
	EndedRuns       Table = "ve" // time at which a target finished or rejected a run, its task
	RunNonces       Table = "vZ" // author, nonce of a run's command, task
	RunOffers       Table = "v0" // cell: what it will run
	Reservations    Table = "vp" // cell, entry: reservation that has not been released
	ReservationsSum Table = "vP" // XOR of the ids in Reservations
	EarlyUnreserves Table = "vq" // cell, reservation that was released before it was folded
	ImportedTurns   Table = "vi" // turn imported from a host tool's history

	SessionClaims  Table = "vK" // handle, session, claim that it opened or resumed: session
	SessionEntries Table = "vE" // session, kind, cell, sequence number of its usage or output entry
	UsageSamples   Table = "vS" // sample: its winning revision
	DailyUsage     Table = "vD" // day, group: counts by interval
	SessionUsage   Table = "vU" // day, session, group: counts by interval
	SessionDays    Table = "vY" // session, day on which it has usage
	TurnResults    Table = "vz" // turn: number of its recorded results
	RateLimits     Table = "vL" // cell, host tool, window: latest state

	ControlKeys    Table = "vN" // time, entry: encrypted control key
	DismissedItems Table = "vB" // key of an inbox item

	IndexProgress Table = "vI" // cell: the part of its log that is indexed
	PageKinds     Table = "v5" // cell, kind, page that has an entry of it
	Texts         Table = "vx" // cell, page: searchable texts
	Activity      Table = "vy" // cell, page: activity counts
)

// Tables that are local to one node.
const (
	ActiveViews   Table = "av" // first byte of the keys of the active set of views
	Keyring       Table = "k"  // key: secret
	SealingKeys   Table = "s"  // cell, memory: current sealing key
	Workers       Table = "nw" // session: live worker
	Sessions      Table = "ns" // session: its last claim
	EndedSessions Table = "nE" // session that has ended: its transcript, until it is read for the last time
	Edits         Table = "nf" // session, repository, path: time of the last edit
	TitleEntries  Table = "nT" // hash of a session title: the entry that recorded it
	Responses     Table = "nk" // idempotency key: response to a write, until it expires
	AppliedEvents Table = "na" // spool file that was applied
	Peers         Table = "np" // peer: addresses, and when it was last seen
	Invites       Table = "ni" // invite: secret and expiry
	Requests      Table = "nr" // expiry, request that a hub accepted

	HighWaters        Table = "nh" // channel: last message number assigned
	LocalNumbers      Table = "nt" // message: number
	WriterStreams     Table = "nl" // channel, key: checksum of the stream's messages
	WriterStreamPages Table = "nL" // channel, key, page: numbers of the stream's messages
	SeenNumbers       Table = "ne" // attendee, channel: numbers of the messages seen
	EarlyReadMarkers  Table = "nm" // message that was read on another cell before it arrived: position
	BridgeProgress    Table = "nc" // channel: messages that its bridge has forwarded
	Notifications     Table = "nn" // session: undelivered notifications
	SentNotices       Table = "nN" // destination, key of an inbox item: time of its notice
	Briefings         Table = "nb" // session: the open items that it was told of
	ReportedAttempts  Table = "nA" // claim that left a task unfinished, of which the task's author was notified
	AnnouncedTasks    Table = "nu" // task for which a session was woken
)

// Key returns a new key that consists of the table's prefix and parts.
func (t Table) Key(parts ...[]byte) []byte {
	keyBytes := len(t)
	for _, part := range parts {
		keyBytes += len(part)
	}
	key := slices.Grow([]byte(nil), keyBytes)
	key = append(key, t...)
	for _, part := range parts {
		key = append(key, part...)
	}
	return key
}

// EncodeUint64 encodes n as a key part that sorts in numeric order.
func EncodeUint64(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
