//go:build hosts

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// toolCall is one response of the mock model. The zero value ends the turn.
type toolCall struct {
	// For Codex, name may start with a namespace and a slash. input is text for its patches, and otherwise JSON.
	name  string
	input any
}

// subagentPrompt identifies the requests of a subagent.
const subagentPrompt = "Work as a subagent"

// subagentMessagePattern matches subagentPrompt in the text of a message, but not in the arguments of a tool call.
var subagentMessagePattern = regexp.MustCompile(`"(text|content)":"(?:[^"\\]|\\[^"])*` + subagentPrompt)

// mockTitle is the title that the mock model generates.
const mockTitle = "Greet the customers"

// mockModel serves the streaming APIs of Anthropic, OpenAI and Gemini from a script.
type mockModel struct {
	mu        sync.Mutex
	script    []toolCall
	callCount int
	// requests is the concatenated bodies of the requests that were not auxiliary.
	requests strings.Builder
	// generatesTitles makes mockTitle the response to each auxiliary request. Set it before the first request.
	generatesTitles bool
	// failureStatus, if not zero, is the HTTP status of every response.
	failureStatus int
	// subagentGate, if set, delays the response to each subagent until it is closed.
	subagentGate chan struct{}
	// subagentScript replaces script for subagents.
	subagentScript []toolCall
	// bill is the sum over all responses, and titleBill is the part for the requests that generate a title.
	bill, titleBill billedTokens
	// calledAt is when the model returned the tool call that is running, if one is.
	calledAt time.Time
	// callDurations has the time from each tool call of the script to the next request.
	callDurations []time.Duration
}

// billedTokens counts tokens as `usage` does: input excludes cached.
type billedTokens struct{ input, cached, output uint64 }

func (b billedTokens) add(other billedTokens) billedTokens {
	return billedTokens{b.input + other.input, b.cached + other.cached, b.output + other.output}
}

// mockResponse is the content of one response in any API.
type mockResponse struct {
	id, model, text, tool string
	toolInput             []byte
	tokens                billedTokens
}

func (m *mockModel) getBills() (total, titles billedTokens) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bill, m.titleBill
}

func (m *mockModel) setSubagentScript(script ...toolCall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.subagentScript = script
}

func (m *mockModel) setScript(script ...toolCall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
	m.requests.Reset()
	m.callDurations = nil
}

func (m *mockModel) listCallDurations() []time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.callDurations)
}

// timeCalls ends the running tool call at requestedAt, and starts next.
func (m *mockModel) timeCalls(requestedAt time.Time, next toolCall) {
	if !m.calledAt.IsZero() {
		m.callDurations = append(m.callDurations, requestedAt.Sub(m.calledAt))
	}
	m.calledAt = time.Time{}
	if next.name != "" {
		m.calledAt = time.Now()
	}
}

func (m *mockModel) setFailureStatus(status int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failureStatus = status
}

func (m *mockModel) hasReceived(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(m.requests.String(), text)
}

// blockSubagents delays the responses to subagents until unblock is called.
func (m *mockModel) blockSubagents() (unblock func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	gate := make(chan struct{})
	m.subagentGate = gate
	return sync.OnceFunc(func() { close(gate) })
}

func (m *mockModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model string
		Tools []json.RawMessage
	}
	requestedAt := time.Now()
	body, _ := io.ReadAll(r.Body)
	if json.Unmarshal(body, &request) != nil || strings.Contains(strings.ToLower(r.URL.Path), "tokens") {
		http.NotFound(w, r)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	isSubagent := subagentMessagePattern.Match(body)
	if gate := m.subagentGate; gate != nil && isSubagent {
		m.mu.Unlock()
		<-gate
		m.mu.Lock()
	}
	if m.failureStatus != 0 {
		w.Header().Set("X-Should-Retry", "false")
		const failure = `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`
		http.Error(w, failure, m.failureStatus)
		return
	}
	m.callCount++
	// Every response has other counts, so that a lost one and a repeated one do not cancel out.
	sequence := uint64(m.callCount)
	response := mockResponse{
		id:     fmt.Sprint(time.Now().UnixNano()),
		model:  request.Model,
		text:   "Done.",
		tokens: billedTokens{input: 100 + 7*sequence, cached: 1000 + 13*sequence, output: 10 + sequence},
	}
	m.bill = m.bill.add(response.tokens)
	hasSchema := bytes.Contains(body, []byte(`"type":"json_schema"`))
	if isAuxiliary := len(request.Tools) == 0 || hasSchema; !isAuxiliary {
		m.requests.Write(body)
		call := m.takeCall(isSubagent)
		m.timeCalls(requestedAt, call)
		response.tool = call.name
		response.toolInput, _ = json.Marshal(call.input)
	} else {
		// Codex also sends no tools for a compaction.
		if hasSchema || !strings.HasSuffix(r.URL.Path, "/responses") {
			m.titleBill = m.titleBill.add(response.tokens)
		}
		if m.generatesTitles {
			response.text = mockTitle
		}
		if m.generatesTitles && hasSchema {
			response.text = fmt.Sprintf(`{"title":%q}`, mockTitle)
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	switch {
	case strings.HasSuffix(r.URL.Path, "/messages"):
		writeAnthropicResponse(w, response)
	case strings.HasSuffix(r.URL.Path, "/responses"):
		writeOpenAIResponse(w, response)
	default:
		writeGeminiResponse(w, r.URL.Path, response)
	}
}

func (m *mockModel) takeCall(isSubagent bool) toolCall {
	script := &m.script
	if isSubagent {
		script = &m.subagentScript
	}
	if len(*script) == 0 {
		return toolCall{}
	}
	call := (*script)[0]
	*script = (*script)[1:]
	return call
}

func writeGeminiResponse(w io.Writer, requestPath string, response mockResponse) {
	part := `{"text":"Done."}`
	if response.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, response.tool, response.toolInput)
	}
	tokens := response.tokens
	usage := fmt.Sprintf(
		`{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}`,
		tokens.input+tokens.cached, tokens.cached, tokens.output, tokens.input+tokens.cached+tokens.output)
	format := "data: %s\n\n"
	if strings.HasSuffix(requestPath, ":generateContent") {
		format = "%s"
	}
	fmt.Fprintf(w, format, `{"candidates":[{"content":{"role":"model","parts":[`+part+`]},"finishReason":"STOP"}],`+
		`"usageMetadata":`+usage+`}`)
}

// writeEvents writes server-sent events. events alternates an event type and the remaining members of its JSON object.
func writeEvents(w io.Writer, events ...string) {
	for event := range slices.Chunk(events, 2) {
		fmt.Fprintf(w, "event: %[1]s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
	}
}

func writeAnthropicResponse(w io.Writer, response mockResponse) {
	block := `{"type":"text","text":""}`
	delta := fmt.Sprintf(`{"type":"text_delta","text":%q}`, response.text)
	stopReason := "end_turn"
	if response.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, response.id, response.tool)
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, response.toolInput)
		stopReason = "tool_use"
	}
	const cacheWriteCount = 30
	tokens := response.tokens
	message := fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%q,"content":[],"usage":`+
		`{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":1}}`,
		response.id, response.model, tokens.input-cacheWriteCount, cacheWriteCount, tokens.cached)
	ending := fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stopReason, tokens.output)
	writeEvents(w,
		"message_start", `,"message":`+message,
		"content_block_start", `,"index":0,"content_block":`+block,
		"content_block_delta", `,"index":0,"delta":`+delta,
		"content_block_stop", `,"index":0`,
		"message_delta", ending,
		"message_stop", "")
}

func writeOpenAIResponse(w io.Writer, response mockResponse) {
	tool := response.tool
	item := fmt.Sprintf(`"type":"function_call","name":%q,"arguments":%q`, path.Base(tool), response.toolInput)
	switch {
	case tool == "":
		const format = `"type":"message","role":"assistant","content":[{"type":"output_text","text":%q}]`
		item = fmt.Sprintf(format, response.text)
	case tool == "apply_patch":
		item = fmt.Sprintf(`"type":"custom_tool_call","name":%q,"input":%s`, tool, response.toolInput)
	case path.Dir(tool) != ".":
		item += fmt.Sprintf(`,"namespace":%q`, path.Dir(tool))
	}
	tokens := response.tokens
	usage := fmt.Sprintf(
		`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}`,
		tokens.input+tokens.cached, tokens.cached, tokens.output, tokens.input+tokens.cached+tokens.output)
	writeEvents(w,
		"response.created", fmt.Sprintf(`,"response":{"id":"resp_%s"}`, response.id),
		"response.output_item.done", fmt.Sprintf(`,"item":{"call_id":"call_%s",%s}`, response.id, item),
		"response.completed", fmt.Sprintf(`,"response":{"id":"resp_%s","usage":%s}`, response.id, usage))
}
