package history

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"creatura/ledger/entry"
	"creatura/ledger/turns"
)

const (
	codexTitleFileName = "session_index.jsonl"
	// codexCopyGap is a pause that does not occur while Codex copies a parent's records, but precedes a response.
	codexCopyGap = 500 * time.Millisecond
)

var codexFormat = format{
	hostTool: "codex",
	// Codex compresses an idle transcript to .jsonl.zst.
	globs:             []string{"{sessions,archived_sessions}/**/rollout-*.jsonl{,.zst}"},
	identifySession:   identifyCodexSession,
	open:              openCodexFile,
	readTitles:        readCodexTitles,
	getTitlePath:      getCodexTitlePath,
	newSubagentLister: newCodexSubagentLister,
	observe:           observeCodexSession,
}

// findCodexParent returns the thread that started the subagent with metadata, or "" if it is not a subagent.
func findCodexParent(metadata gjson.Result) string {
	return cmp.Or(
		metadata.Get("parent_thread_id").Str, metadata.Get("source.subagent.thread_spawn.parent_thread_id").Str)
}

func identifyCodexSession(path string, firstRecord gjson.Result) string {
	if firstRecord.Get("type").Str != "session_meta" {
		// The metadata record is corrupt, but the file name also ends in the ID.
		const uuidBytes = 36
		stem, _, _ := strings.Cut(filepath.Base(path), ".")
		return stem[max(0, len(stem)-uuidBytes):]
	}
	metadata := firstRecord.Get("payload")
	threadID, parentID := metadata.Get("id").Str, findCodexParent(metadata)
	if rootID := metadata.Get("session_id").Str; parentID != "" && rootID != threadID {
		return cmp.Or(rootID, parentID)
	}
	return cmp.Or(parentID, threadID)
}

func readCodexTitles(directory string) map[string]string {
	titleBySession := map[string]string{}
	// Titles are optional.
	_, _, _ = scanFile(filepath.Join(directory, codexTitleFileName), 0, func(next record) bool {
		record := next.abridged
		titleBySession[strings.Clone(record.Get("id").Str)] = strings.Clone(record.Get("thread_name").Str)
		return true
	})
	return titleBySession
}

type codexParser struct {
	*agent
	threadID, model string
	// isLegacy is set in the turns of older versions, which report tool calls only as response items.
	isLegacy bool
	// hasUsageRecords is set in a turn whose token_count events repeat its token_usage_record rows.
	hasUsageRecords bool
	// lastTotalTokenCount is the session's cumulative count in the last token_count event.
	lastTotalTokenCount uint64
	// copiedUntil is set while the records are copies that a fork made of its parent's, and is the time of the last
	// one.
	copiedUntil entry.Time
}

func openCodexFile(session *Session, path string) readFunc {
	if filepath.Base(path) == codexTitleFileName {
		return followRecords(session, path, func(record gjson.Result) {
			if record.Get("id").Str == session.Session {
				session.Title = strings.Clone(record.Get("thread_name").Str)
			}
		})
	}
	parser := &codexParser{agent: session.getAgent("")}
	return followRecords(session, path, parser.parseRecord)
}

func (p *codexParser) parseRecord(record gjson.Result) {
	timestamp := record.Get("timestamp").Str
	recordedAt := parseTimestamp(timestamp)
	kind := record.Get("type").Str
	if kind == "session_meta" {
		p.parseMetadata(record.Get("payload"), recordedAt)
		return
	}
	if recordedAt == 0 {
		return
	}
	recordID := cmp.Or(p.threadID, p.session.Session) + timestamp
	payload := record.Get("payload")
	if kind == "turn_context" {
		p.model = strings.Clone(payload.Get("model").Str)
		p.setLocation(payload.Get("cwd").Str, "")
		return
	}
	if p.skipCopy(payload, recordedAt) {
		return
	}
	switch kind {
	case "event_msg":
		p.parseEvent(payload, recordID, recordedAt)
	case "response_item":
		p.parseResponseItem(payload, recordedAt)
	case "token_usage_record":
		p.hasUsageRecords = true
		p.extendTurn(recordID, recordedAt)
		model := cmp.Or(payload.Get("model").Str, p.model)
		p.addResponse("", model, recordedAt, parseCodexUsage(payload.Get("usage")))
	}
}

func (p *codexParser) parseMetadata(metadata gjson.Result, recordedAt entry.Time) {
	threadID := strings.Clone(metadata.Get("id").Str)
	if p.threadID != "" {
		if threadID != p.threadID {
			p.copiedUntil = max(p.copiedUntil, recordedAt, p.statusChangedAt)
		}
		return
	}
	p.threadID = threadID
	if metadata.Get("thread_source").Str == "subagent" || findCodexParent(metadata) != "" {
		p.agent = p.session.getAgent(cmp.Or(threadID, "subagent"))
	}
	p.statusChangedAt = max(p.statusChangedAt, recordedAt)
	p.setLocation(metadata.Get("cwd").Str, metadata.Get("git.branch").Str)
	p.session.Repo = cmp.Or(p.session.Repo, strings.Clone(metadata.Get("git.repository_url").Str))
}

// skipCopy reports whether a record is a copy of the parent's. Codex gives copies the time of the fork, so their turns
// would not have the IDs of the originals.
func (p *codexParser) skipCopy(payload gjson.Result, recordedAt entry.Time) bool {
	if p.copiedUntil == 0 {
		return false
	}
	// Thread and turn IDs are version 7 UUIDs, which sort by time.
	isOwnTurn := payload.Get("turn_id").Str > p.threadID && len(payload.Get("turn_id").Str) == len(p.threadID)
	if isOwnTurn || recordedAt.Std().Sub(p.copiedUntil.Std()) > codexCopyGap {
		p.copiedUntil = 0
		return false
	}
	p.copiedUntil = max(p.copiedUntil, recordedAt)
	p.lastTotalTokenCount = max(p.lastTotalTokenCount, payload.Get("info.total_token_usage.total_tokens").Uint())
	return true
}

func (p *codexParser) parseEvent(payload gjson.Result, recordID string, recordedAt entry.Time) {
	switch payload.Get("type").Str {
	case "task_started":
		p.hasUsageRecords = false
		p.isInTurn = p.currentTurn != nil
		p.setStatus(StatusWorking, recordedAt)
	case "user_message":
		p.isLegacy = true
		p.startTurn(recordID, recordedAt, payload.Get("message").Str)
	case "item_completed":
		p.parseItem(payload, recordID, recordedAt)
	case "token_count":
		p.parseTokenCount(payload.Get("info"), recordID, recordedAt)
		p.parseRateLimits(payload.Get("rate_limits"), recordedAt)
	case "task_complete", "turn_aborted":
		if p.currentTurn != nil {
			p.extendTurn(recordID, recordedAt)
		}
		failure := payload.Get("error")
		p.endTurn(recordedAt, failure.Get("codex_error_info").Raw+failure.Get("message").Str)
	}
}

func (p *codexParser) parseTokenCount(info gjson.Result, recordID string, recordedAt entry.Time) {
	totalTokenCount := info.Get("total_token_usage.total_tokens").Uint()
	// Codex repeats the event when only the rate limits have changed.
	if totalTokenCount == 0 || totalTokenCount == p.lastTotalTokenCount {
		return
	}
	p.lastTotalTokenCount = totalTokenCount
	if !p.hasUsageRecords {
		p.extendTurn(recordID, recordedAt)
		p.addResponse("", p.model, recordedAt, parseCodexUsage(info.Get("last_token_usage")))
	}
}

func parseCodexUsage(usage gjson.Result) turns.Counts {
	return splitInput(
		usage.Get("input_tokens").Uint(),
		usage.Get("cached_input_tokens").Uint(),
		usage.Get("cache_write_input_tokens").Uint(),
		usage.Get("output_tokens").Uint(),
	)
}

func (p *codexParser) parseRateLimits(limits gjson.Result, recordedAt entry.Time) {
	// Another ID is the separate limit of one model.
	if limitID := limits.Get("limit_id").Str; limitID != "" && limitID != "codex" {
		return
	}
	var windows []turns.RateLimit
	for _, name := range []string{"primary", "secondary"} {
		window := limits.Get(name)
		if resetSeconds := window.Get("resets_at").Int(); resetSeconds > 0 {
			windows = append(windows, turns.RateLimit{
				WindowMinutes: uint32(window.Get("window_minutes").Uint()),
				UsedPercent:   min(max(window.Get("used_percent").Float(), 0), 100),
				ResetsAt:      entry.NewTime(time.Unix(resetSeconds, 0)),
				ObservedAt:    recordedAt,
			})
		}
	}
	known := p.session.RateLimits
	if len(windows) > 0 && (len(known) == 0 || known[0].ObservedAt <= recordedAt) {
		p.session.RateLimits = windows
	}
}
