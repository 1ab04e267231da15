package hosts

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"

	"creatura/cmd/internal/hosts/jsonstream"
)

const (
	// maxPatchLineBytes covers a file header with a path of PATH_MAX bytes. Longer lines are patch content.
	maxPatchLineBytes = 8 << 10
	// maxPatchPathBytes bounds the total size of the paths that are kept from one patch.
	maxPatchPathBytes = 1 << 20
)

// payload is the union of the hook event fields that creatura uses from any tool. Each string is truncated at
// jsonstream.MaxTextBytes. Tool results and model output are deliberately absent, so they are never stored.
type payload struct {
	sessionID        string
	transcriptPath   string
	directory        string
	eventName        string
	source           string
	prompt           string
	notificationType string
	reason           string
	agentID          string
	toolName         string
	model            string
	sessionTitle     string
	workspaceRoot    string
	status           string
	// errorText is the class of a model API error, but free text for a failed tool call.
	errorText string

	// These come from the tool call's arguments.
	titleArgument string
	filePath      string
	notebookPath  string
	patchPaths    []string

	// hasNonClaudeField is set if the event has a field that Claude Code never sends.
	hasNonClaudeField bool
}

// listEditedPaths returns the files that the arguments of an edit name.
func (p *payload) listEditedPaths() []string {
	if p.filePath != "" {
		return []string{p.filePath}
	}
	return p.patchPaths
}

// payloadDecoder fills a payload from an event of any size, in constant memory.
type payloadDecoder struct {
	*jsonstream.Decoder
	payload payload
}

// decodePayload reads one event. It skips a field of an unexpected type, since an MCP tool's input has any shape.
func decodePayload(input io.Reader) (*payload, error) {
	decoder := &payloadDecoder{Decoder: jsonstream.NewDecoder(input)}
	if err := decoder.ReadObject(decoder.readEventField); err != nil {
		return nil, err
	}
	return &decoder.payload, nil
}

func (d *payloadDecoder) readEventField(name string) error {
	switch name {
	case "session_id":
		if d.payload.sessionID == "" {
			return d.ReadText(&d.payload.sessionID)
		}
	case "sessionId", "conversation_id":
		d.payload.hasNonClaudeField = true
		return d.ReadText(&d.payload.sessionID)
	case "workspace_roots":
		return d.ReadArray(d.readWorkspaceRoot)
	case "status":
		return d.ReadText(&d.payload.status)
	case "transcript_path":
		return d.ReadText(&d.payload.transcriptPath)
	case "cwd":
		return d.ReadText(&d.payload.directory)
	case "hook_event_name":
		return d.ReadText(&d.payload.eventName)
	case "source":
		return d.ReadText(&d.payload.source)
	case "notification_type":
		return d.ReadText(&d.payload.notificationType)
	case "reason":
		return d.ReadText(&d.payload.reason)
	case "agent_id":
		return d.ReadText(&d.payload.agentID)
	case "tool_name":
		return d.ReadText(&d.payload.toolName)
	case "model":
		return d.ReadText(&d.payload.model)
	case "session_title":
		return d.ReadText(&d.payload.sessionTitle)
	case "error":
		return d.ReadText(&d.payload.errorText)
	case "prompt":
		return d.ReadString(d.readPrompt)
	case "tool_input":
		return d.ReadObject(d.readToolArgument)
	case "input", "output":
		return d.ReadObject(d.readOpenCodeField)
	case "cursor_version", "turn_id", "timestamp":
		d.payload.hasNonClaudeField = true
	}
	return d.Skip()
}

func (d *payloadDecoder) readWorkspaceRoot() error {
	if d.payload.workspaceRoot == "" {
		return d.ReadText(&d.payload.workspaceRoot)
	}
	return d.Skip()
}

func (d *payloadDecoder) readToolArgument(name string) error {
	switch name {
	case "file_path", "filePath", "path":
		return d.ReadText(&d.payload.filePath)
	case "title":
		return d.ReadText(&d.payload.titleArgument)
	case "notebook_path":
		return d.ReadText(&d.payload.notebookPath)
	case "command", "patchText", "input":
		return d.ReadString(d.readPatchPaths)
	}
	return d.Skip()
}

// readOpenCodeField reads a member of the "input" or "output" object that the OpenCode plugin sends.
func (d *payloadDecoder) readOpenCodeField(name string) error {
	switch name {
	case "tool":
		return d.ReadText(&d.payload.toolName)
	case "args":
		return d.ReadObject(d.readToolArgument)
	case "parts":
		return d.ReadArray(func() error { return d.ReadObject(d.readMessagePartField) })
	}
	return d.Skip()
}

func (d *payloadDecoder) readMessagePartField(name string) error {
	if name == "text" && d.payload.prompt == "" {
		return d.ReadString(d.readPrompt)
	}
	return d.Skip()
}

// readPrompt keeps the start of the user's text. It skips leading whitespace and the <hook_context> elements that
// Gemini CLI prepends, both of which can have any length.
func (d *payloadDecoder) readPrompt(content io.Reader) error {
	const openingTag, closingTag = "<hook_context>", "</hook_context>"
	prompt := bufio.NewReader(content)
	for {
		skipWhitespace(prompt)
		if !hasPrefix(prompt, openingTag) {
			break
		}
		skipThroughTag(prompt, closingTag)
	}
	var err error
	d.payload.prompt, err = jsonstream.ReadPrefix(prompt)
	return err
}

// The three functions below stop at a read error, which the string's reader returns again on the next read.

func skipWhitespace(input *bufio.Reader) {
	for {
		character, _, err := input.ReadRune()
		if err != nil {
			return
		}
		if !unicode.IsSpace(character) {
			_ = input.UnreadRune() // It cannot fail after ReadRune.
			return
		}
	}
}

func hasPrefix(input *bufio.Reader, prefix string) bool {
	head, _ := input.Peek(len(prefix))
	return string(head) == prefix
}

func skipThroughTag(input *bufio.Reader, tag string) {
	for {
		_, err := input.ReadSlice(tag[0])
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		if err == nil && hasPrefix(input, tag[1:]) {
			_, _ = input.Discard(len(tag) - 1)
			return
		}
	}
}

// readPatchPaths keeps the paths in the file headers of a patch in Codex's format, which OpenCode also uses.
func (d *payloadDecoder) readPatchPaths(content io.Reader) error {
	lines := bufio.NewReaderSize(content, maxPatchLineBytes)
	d.payload.patchPaths = nil
	pathBytes := 0
	for isLineStart := true; pathBytes < maxPatchPathBytes; {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			isLineStart = false
			continue
		}
		if isLineStart {
			if path := parsePatchHeader(line); path != "" {
				d.payload.patchPaths = append(d.payload.patchPaths, path)
				pathBytes += len(line)
			}
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		isLineStart = true
	}
	return nil
}

// parsePatchHeader returns the path in a file header, or "" for any other line.
func parsePatchHeader(line []byte) string {
	line, isMarker := bytes.CutPrefix(line, []byte("*** "))
	if !isMarker {
		return ""
	}
	for _, header := range []string{"Add File: ", "Update File: ", "Delete File: ", "Move to: "} {
		if path, isHeader := strings.CutPrefix(string(line), header); isHeader {
			return strings.ToValidUTF8(strings.TrimSpace(path), "\uFFFD")
		}
	}
	return ""
}
