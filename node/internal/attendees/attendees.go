// Package attendees resolves the names of the people and workers who take part in channels.
package attendees

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

// maxScannedNameCount bounds the distinct @names that are resolved in one message.
const maxScannedNameCount = 4 * channels.MaxMentionCount

// personName mentions the person, on whichever computer they are.
const personName = "person"

// FindWorkers returns the workers that hold a claim or have attended a channel and match name: a handle or a session
// id, optionally followed by @ and a machine.
func FindWorkers(snapshot *ledger.Snapshot, name string) []channels.Attendee {
	handle, machine, hasMachine := strings.Cut(name, "@")
	matches := snapshot.Channels().FindAttendees(handle)
	for _, claim := range snapshot.Work.ListOpenClaims() {
		if !work.MatchesSession(claim.Holder.Session, handle) {
			continue
		}
		worker := snapshot.Channels().GetAttendee(claim.Holder.Cell, memory.Actor{Session: claim.Holder.Session})
		if !slices.Contains(matches, worker) {
			matches = append(matches, worker)
		}
	}
	if !hasMachine || len(matches) < 2 {
		return matches
	}
	people := FindPeople(snapshot, machine)
	return slices.DeleteFunc(matches, func(worker channels.Attendee) bool {
		return !slices.Contains(people, worker.User())
	})
}

// FindPeople returns the people whose cell matches name: its short or full id, or its name with - for each space.
func FindPeople(snapshot *ledger.Snapshot, name string) []channels.Attendee {
	var matches []channels.Attendee
	for _, cell := range snapshot.Trust().ActiveCells() {
		isID := name == cell.Short() || name == cell.String()
		mentionName := strings.ReplaceAll(
			strings.TrimPrefix(lookup.GetCellName(snapshot, cell), api.GuestPrefix),
			" ",
			"-",
		)
		if !isID && !strings.EqualFold(mentionName, name) {
			continue
		}
		person := snapshot.Channels().GetAttendee(cell, memory.Actor{})
		if !slices.Contains(matches, person) {
			matches = append(matches, person)
		}
	}
	return matches
}

// GetName returns a worker's handle, or the name of one of a person's cells.
func GetName(snapshot *ledger.Snapshot, attendee channels.Attendee) string {
	if attendee.Session != "" {
		return work.ShortenSession(attendee.Session)
	}
	if cells := lookup.ListCreaturaCells(snapshot, attendee.Creatura); len(cells) > 0 {
		return lookup.GetCellName(snapshot, cells[0])
	}
	return attendee.Creatura.String()
}

// mentionPattern captures the name of a mention. It skips code in backquotes, and an @ that follows a word, a dot or a
// slash, which is part of an email address or a package name.
var mentionPattern = sync.OnceValue(func() *regexp.Regexp {
	const code = "(?s)```.*?```|`[^`\n]*`"
	const name = `[\pL\pN_](?:[\pL\pM\pN_.-]*[\pL\pM\pN_])?`
	return regexp.MustCompile(code + `|(?:^|[^\pL\pN_./@-])@(` + name + `(?:@` + name + `)?)`)
})

// findMentionedNames returns the distinct names that text mentions, in order.
func findMentionedNames(text string) []string {
	var names []string
	for _, match := range mentionPattern().FindAllStringSubmatch(text, -1) {
		if name := match[1]; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// ParseMentions returns the mentions in text, and the @names that match no attendee.
func ParseMentions(
	snapshot *ledger.Snapshot,
	author id.Cell,
	text string,
) (mentions []channels.Mention, unknown []string, err error) {
	names := findMentionedNames(text)
	for _, name := range names[:min(len(names), maxScannedNameCount)] {
		candidates := findMentioned(snapshot, author, name)
		switch len(candidates) {
		case 0:
			unknown = append(unknown, "@"+name)
		case 1:
			handle, _, _ := strings.Cut(name, "@")
			mentions = append(mentions, channels.Mention{Name: handle, Attendee: candidates[0]})
		default:
			return nil, nil, newAmbiguousMentionError(snapshot, name, candidates)
		}
	}
	if len(mentions) > channels.MaxMentionCount {
		const format = "the message mentions more than %d attendees; use @all"
		return nil, nil, api.Errorf(api.Usage, format, channels.MaxMentionCount)
	}
	return mentions, unknown, nil
}

func findMentioned(snapshot *ledger.Snapshot, author id.Cell, name string) []channels.Attendee {
	if strings.EqualFold(name, "all") {
		return []channels.Attendee{channels.Everyone}
	}
	if strings.EqualFold(name, personName) {
		return []channels.Attendee{snapshot.Channels().GetAttendee(author, memory.Actor{})}
	}
	if people := FindPeople(snapshot, name); len(people) > 0 {
		return people
	}
	return FindWorkers(snapshot, name)
}

func newAmbiguousMentionError(snapshot *ledger.Snapshot, name string, candidates []channels.Attendee) error {
	formatMention := func(attendee channels.Attendee) string {
		machine := attendee.Creatura.String()
		if cells := lookup.ListCreaturaCells(snapshot, attendee.Creatura); len(cells) > 0 {
			machine = cells[0].Short()
		}
		if attendee.Session == "" {
			return "@" + machine
		}
		return "@" + attendee.Session + "@" + machine
	}
	const format = "nothing was posted, because @%s is ambiguous; write one of %s"
	return api.Errorf(api.Ambiguous, format, name, lookup.FormatList(candidates, formatMention))
}
