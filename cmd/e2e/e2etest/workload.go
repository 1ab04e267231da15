package e2etest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/work"
)

const (
	sessionsPerCell = 5
	// fillBatchSize is the number of entries in a transaction of Fill. It matches the short batches of a node that
	// received its entries one at a time.
	fillBatchSize = 64
)

var (
	verbs = []string{
		"Fix", "Speed up", "Review", "Test", "Profile", "Document", "Simplify", "Migrate", "Add retries to",
		"Add metrics to", "Paginate", "Cache",
	}
	subjects = []string{
		"the checkout", "the login form", "order search", "the invoice export", "image uploads", "the webhook queue",
		"refunds", "the price parser", "push notifications", "the admin table", "session expiry", "the release script",
		"tax rounding", "the onboarding tour", "rate limits", "the audit log",
	}
	sentences = []string{
		"The tests pass again.", "It was an off-by-one in the cursor.", "Two callers still use the old path.",
		"The migration ran in 40 s on staging.", "I am leaving the schema alone.", "The timeout hid the real error.",
		"It needs a second look before it merges.", "The flaky test shared a port.", "The p99 fell from 900 to 210 ms.",
		"Rebased on main.", "The fixture had no time zone.", "Waiting for the review.",
	}
	repos     = []string{"shop", "api", "docs", "mobile", "infra", "billing", "design-system"}
	hostTools = []string{"claude", "claude", "codex", "codex", "gemini", "opencode"}
	tools     = []string{"Bash", "Read", "Edit", "Grep", "Write", "Glob", "Agent", "mcp__tracker__get_issue"}
)

// Workload generates the entries of one cell's sessions: about fifteen for each claim, mostly tool counts, with
// several claims open at once and an occasional message.
type Workload struct {
	*rand.Rand
	Clock entry.Time
	// Interval is the mean time between entries.
	Interval time.Duration

	jitter entry.Time
	// openClaims has the claim of each session, or the zero hash if it has none.
	openClaims [sessionsPerCell]id.Hash
}

// NewWorkload returns a workload whose clock reaches the present after entryCount entries, at one a minute.
func NewWorkload(seed, cellIndex uint64, entryCount int) *Workload {
	startedAt := time.Now().Add(-time.Duration(entryCount) * time.Minute)
	return &Workload{
		Rand:     rand.New(rand.NewPCG(seed, cellIndex)),
		Interval: time.Minute,
		Clock:    entry.NewTime(startedAt),
	}
}

// AdvanceClock adds about one Interval to Clock, up to the current time, and returns it.
func (w *Workload) AdvanceClock() entry.Time {
	// The jitter does not accumulate, so the last hour has the same entry count in a long and a short history.
	jitter := entry.Time(w.Int64N(w.Interval.Microseconds()))
	next := w.Clock + entry.Time(w.Interval.Microseconds()) + jitter - w.jitter
	w.Clock = min(next, entry.NewTime(time.Now()))
	w.jitter = jitter
	return w.Clock
}

func (w *Workload) pickOne(choices []string) string { return choices[w.IntN(len(choices))] }

// NextGoal returns a random goal.
func (w *Workload) NextGoal() string { return w.pickOne(verbs) + " " + w.pickOne(subjects) }

// NextTool returns the name of a random agent tool.
func (w *Workload) NextTool() string { return w.pickOne(tools) }

// NextSlug returns a random name that is valid in a path or as a branch.
func (w *Workload) NextSlug() string { return formatSlug(w.pickOne(subjects)) }

func formatSlug(subject string) string {
	return strings.ReplaceAll(strings.TrimPrefix(subject, "the "), " ", "-")
}

// NextText returns 1 to maxSentenceCount sentences and a random commit id, which makes the text unique.
func (w *Workload) NextText(maxSentenceCount int) string {
	var text strings.Builder
	for range 1 + w.IntN(maxSentenceCount) {
		text.WriteString(w.pickOne(sentences) + " ")
	}
	return fmt.Sprintf("%sSee %07x.", &text, w.IntN(1<<28))
}

// NextUUID returns a random id in the format of a host tool's session id.
func (w *Workload) NextUUID() string {
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x",
		w.Uint32(), w.IntN(1<<16), w.IntN(1<<12), w.IntN(1<<16), w.Int64N(1<<48))
}

// NextClaim returns the claim of a new session.
func (w *Workload) NextClaim() *work.Claim {
	repo := w.pickOne(repos)
	subject := w.pickOne(subjects)
	return &work.Claim{
		Goal:      w.pickOne(verbs) + " " + subject,
		Repo:      "example.com/dev/" + repo,
		Branch:    formatSlug(subject),
		Directory: "/home/dev/src/" + repo,
		Tool:      w.pickOne(hostTools),
		Session:   w.NextUUID(),
	}
}

// AppendMessage appends a message to the fleet's channel at address, and creates the channel if necessary.
func (w *Workload) AppendMessage(tx *ledger.Tx, address memory.Address) error {
	now := w.AdvanceClock()
	channel := tx.Channels().GetChannel(tx.FleetMemory(), address)
	if !channel.IsLive() {
		channel.Incarnation++
		_, err := tx.AppendIn(tx.FleetMemory(), &channels.ChannelChange{Target: channel.Target()}, now)
		if err != nil {
			return err
		}
	}
	actor := memory.Actor{Tool: "claude", Session: fmt.Sprintf("%04x-agent", 4099*(1+w.IntN(sessionsPerCell)))}
	message := &channels.Message{
		Target: channel.Target(),
		Order:  channel.Order.Next(now),
		Text:   w.NextText(5),
		Actor:  actor,
	}
	_, err := tx.AppendIn(tx.FleetMemory(), message, now)
	return err
}

func (w *Workload) generateStep(step work.Step) (content entry.Content, endsClaim bool) {
	switch sample := w.IntN(200); {
	case sample < 8:
		return &work.HandOff{Step: step, Reason: "the session ended", IsWorkerDead: w.IntN(200) == 0}, true
	case sample < 14:
		return &work.Release{Step: step, Evidence: w.NextText(4)}, true
	case sample < 18:
		return &work.Heartbeat{WorkerCount: sessionsPerCell}, false
	case sample < 50:
		progress := &work.Progress{
			Step:      step,
			Row:       w.NextText(3),
			Stress:    float64(w.IntN(10)) / 10,
			IsBlocked: sample < 21,
		}
		return progress, false
	}
	toolCounts := map[string]int{}
	for range w.IntN(25) {
		toolCounts[tools[min(w.IntN(len(tools)), w.IntN(len(tools)))]]++
	}
	tokens := work.Tokens{Input: w.Uint64N(20_000), Cached: w.Uint64N(90_000), Output: w.Uint64N(9000)}
	return &work.Progress{Step: step, Tools: toolCounts, Tokens: tokens}, false
}

func (w *Workload) appendEntry(tx *ledger.Tx) error {
	if w.IntN(25) == 0 {
		return w.AppendMessage(tx, channels.TeamAddress)
	}
	claim := &w.openClaims[w.IntN(sessionsPerCell)]
	if *claim == (id.Hash{}) {
		opened, err := tx.Append(w.NextClaim(), w.AdvanceClock())
		if err != nil {
			return err
		}
		*claim = opened.Hash
		return nil
	}
	content, endsClaim := w.generateStep(tx.Work.GetClaim(*claim).NextStep())
	if endsClaim {
		*claim = id.Hash{}
	}
	_, err := tx.Append(content, w.AdvanceClock())
	return err
}

// Fill appends entryCount entries to target.
func (w *Workload) Fill(target *ledger.Ledger, entryCount int) error {
	for remainingCount := entryCount; remainingCount > 0; remainingCount -= fillBatchSize {
		err := target.Update(func(tx *ledger.Tx) error {
			for range min(fillBatchSize, remainingCount) {
				if err := w.appendEntry(tx); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
