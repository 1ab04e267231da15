// Package tomledit edits TOML text at the offsets that go-toml's parser reports, because its encoder drops comments.
package tomledit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// span is a range of byte offsets in a document.
type span struct{ start, end int }

func newSpan(raw unstable.Range) span {
	return span{int(raw.Offset), int(raw.Offset + raw.Length)}
}

// statement is a table header or a key-value pair.
type statement struct {
	span
	// path is the absolute key, and tableDepth the number of its parts that enclosing tables supply.
	path       []string
	tableDepth int
	isHeader   bool
	// isNested is set for a pair inside an inline table, and isInlineTable if the pair's value is one.
	isNested, isInlineTable bool
	valueStart              int
	// lineStart is the offset of the line on which the enclosing top-level statement starts.
	lineStart int
}

// document is a parsed text. Its edit methods return new text, which must be parsed again for the next edit.
type document struct {
	text, newline string
	statements    []statement
	comments      []span
}

func parseDocument(text string) (*document, error) {
	parsed := &document{text: text, newline: "\n"}
	if strings.Contains(text, "\r\n") {
		parsed.newline = "\r\n"
	}
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(text))
	var table []string
	for parser.NextExpression() {
		expression := parser.Expression()
		parsed.addComments(expression)
		switch expression.Kind {
		case unstable.Table, unstable.ArrayTable:
			table = parsed.addHeader(expression)
		case unstable.KeyValue:
			parsed.addPair(expression, table, parsed.findLineStart(int(expression.Raw.Offset)), false)
		}
	}
	if err := parser.Error(); err != nil {
		return nil, fmt.Errorf("not valid TOML: %w", err)
	}
	return parsed, nil
}

func (d *document) addComments(first *unstable.Node) {
	for node := first; node != nil; node = node.Next() {
		if node.Kind == unstable.Comment {
			d.comments = append(d.comments, newSpan(node.Raw))
		}
		d.addComments(node.Child())
	}
}

// readKey returns the parts of a dotted key and the offset of its end.
func readKey(node *unstable.Node) ([]string, int) {
	var parts []string
	end := 0
	for keys := node.Key(); keys.Next(); {
		parts = append(parts, string(keys.Node().Data))
		end = newSpan(keys.Node().Raw).end
	}
	return parts, end
}

func (d *document) addHeader(node *unstable.Node) []string {
	path, keyEnd := readKey(node)
	start := d.findLineStart(keyEnd)
	end := d.skipBytes(keyEnd, " \t]")
	header := statement{span: span{start, end}, path: path, isHeader: true, lineStart: start}
	d.statements = append(d.statements, header)
	return path
}

func (d *document) addPair(node *unstable.Node, table []string, lineStart int, isNested bool) {
	key, keyEnd := readKey(node)
	pair := statement{
		span:          newSpan(node.Raw),
		path:          slices.Concat(table, key),
		tableDepth:    len(table),
		isNested:      isNested,
		isInlineTable: node.Value().Kind == unstable.InlineTable,
		valueStart:    d.skipBytes(keyEnd, " \t="),
		lineStart:     lineStart,
	}
	d.statements = append(d.statements, pair)
	for children := node.Value().Children(); children.Next(); {
		if children.Node().Kind == unstable.KeyValue {
			d.addPair(children.Node(), pair.path, lineStart, true)
		}
	}
}

func (d *document) findLineStart(offset int) int {
	return strings.LastIndexByte(d.text[:offset], '\n') + 1
}

// skipBytes returns the first offset at or after offset whose byte is not in cutset.
func (d *document) skipBytes(offset int, cutset string) int {
	return len(d.text) - len(strings.TrimLeft(d.text[offset:], cutset))
}

func hasKeyPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// replaceSpan replaces target, which is part of stmt. Comments inside target move to lines above the statement.
func (d *document) replaceSpan(stmt statement, target span, replacement string) string {
	var edited strings.Builder
	edited.WriteString(d.text[:stmt.lineStart])
	for _, comment := range d.comments {
		if comment.start >= target.start && comment.start < target.end {
			edited.WriteString(strings.TrimSuffix(d.text[comment.start:comment.end], "\r") + d.newline)
		}
	}
	edited.WriteString(d.text[stmt.lineStart:target.start] + replacement + d.text[target.end:])
	return edited.String()
}

// setKey implements SetValue. It writes a new key in the notation that its table already uses.
func (d *document) setKey(path []string, value string) string {
	table := path[:len(path)-1]
	formatPair := func(tableDepth int) string { return strings.Join(path[tableDepth:], ".") + " = " + value }
	// Nested pairs follow their inline table, so a backward search finds the innermost match first.
	for _, stmt := range slices.Backward(d.statements) {
		switch {
		case !stmt.isHeader && slices.Equal(stmt.path, path):
			return d.replaceSpan(stmt, span{stmt.valueStart, stmt.end}, value)
		case stmt.isInlineTable && hasKeyPrefix(table, stmt.path):
			return d.insertNestedPair(stmt, formatPair(len(stmt.path)))
		}
	}
	for _, stmt := range d.statements {
		switch {
		case stmt.isHeader && slices.Equal(stmt.path, table):
			return d.insertLineAfter(stmt, formatPair(len(table)))
		case !stmt.isHeader && stmt.tableDepth < len(table) && hasKeyPrefix(stmt.path, table):
			return d.insertLineAfter(stmt, formatPair(stmt.tableDepth))
		}
	}
	separator := ""
	if d.text != "" {
		separator = d.newline + d.newline
	}
	header := "[" + strings.Join(table, ".") + "]"
	return strings.TrimSuffix(d.text, d.newline) + separator + header + d.newline + formatPair(len(table)) + d.newline
}

func (d *document) insertLineAfter(stmt statement, line string) string {
	lineRest, remainder, _ := strings.Cut(d.text[stmt.end:], "\n")
	return d.text[:stmt.end] + strings.TrimSuffix(lineRest, "\r") + d.newline + line + d.newline + remainder
}

func (d *document) insertNestedPair(inlineTable statement, pair string) string {
	offset := inlineTable.valueStart + len("{")
	if !strings.HasPrefix(strings.TrimSpace(d.maskComments()[offset:]), "}") {
		pair += ","
	}
	return d.text[:offset] + " " + pair + d.text[offset:]
}

// maskComments returns the text with spaces in place of its comments.
func (d *document) maskComments() string {
	masked := []byte(d.text)
	for _, comment := range d.comments {
		copy(masked[comment.start:], strings.Repeat(" ", comment.end-comment.start))
	}
	return string(masked)
}

// removeStatement removes stmt and keeps its comments.
func (d *document) removeStatement(stmt statement) string {
	if stmt.isNested {
		return d.replaceSpan(stmt, d.includeComma(stmt.span), "")
	}
	target := span{stmt.lineStart, d.skipBytes(stmt.end, " \t\r")}
	if strings.HasPrefix(d.text[target.end:], "#") {
		return d.replaceSpan(stmt, target, "")
	}
	target.end = min(target.end+len("\n"), len(d.text))
	if stmt.isHeader && strings.HasSuffix(d.text[:target.start], d.newline+d.newline) {
		// The blank line above a header is removed with it.
		return d.text[:target.start-len(d.newline)] + d.text[target.end:]
	}
	return d.replaceSpan(stmt, target, "")
}

// includeComma extends the span of a nested pair over the comma that follows it or, for the last pair, precedes it.
func (d *document) includeComma(pair span) span {
	masked := d.maskComments()
	before := strings.TrimRight(masked[:pair.start], " \t\r\n")
	after := strings.TrimLeft(masked[pair.end:], " \t\r\n")
	switch {
	case strings.HasPrefix(after, ","):
		return span{len(before), len(masked) - len(after) + len(",")}
	case strings.HasSuffix(before, ","):
		return span{len(before) - len(","), pair.end}
	}
	return span{len(before), pair.end}
}

// SetValue sets the key at path, whose parts are bare keys, to the TOML source in value.
func SetValue(text string, path []string, value string) (string, error) {
	parsed, err := parseDocument(text)
	if err != nil {
		return "", err
	}
	return parsed.setKey(path, value), nil
}

// RemoveKey removes every statement at or under path.
func RemoveKey(text string, path []string) (string, error) {
	for {
		parsed, err := parseDocument(text)
		if err != nil {
			return "", err
		}
		// The last statement goes first, because a pair's path changes when its header is removed.
		remainingText := text
		for _, stmt := range slices.Backward(parsed.statements) {
			if hasKeyPrefix(stmt.path, path) {
				remainingText = parsed.removeStatement(stmt)
				break
			}
		}
		if remainingText == text {
			return text, nil
		}
		text = remainingText
	}
}
