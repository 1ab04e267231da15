// Package jsonedit edits a JSON object that may have comments, and preserves the order, whitespace and comments of
// everything that it does not change.
//
// It replaces hujson's Find, which returns the first of two members with one name although JSON decoders use the last,
// and hujson's Patch, which deletes the comments next to a removed value.
package jsonedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Document is the syntax tree of a JSON object.
type Document struct {
	root hujson.Value
	// newline and indent are the style of the source text, which new values follow.
	newline, indent string
	// source is the text that was parsed, and unmodifiedText the serialization of root before any edit.
	source, unmodifiedText string
}

// Parse parses text, which must be an object. Blank text counts as an empty object.
func Parse(text string) (*Document, error) {
	document := &Document{newline: "\n", source: text}
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	object, isObject := root.Value.(*hujson.Object)
	if !isObject {
		return nil, errors.New("the top-level value is not a JSON object")
	}
	document.root = root
	document.unmodifiedText = root.String()
	document.indent = detectIndent(object)
	if strings.Contains(text, "\r\n") {
		document.newline = "\r\n"
	}
	return document, nil
}

// detectIndent returns the indentation of the first member of object, or two spaces if that does not start a line.
func detectIndent(object *hujson.Object) string {
	if len(object.Members) > 0 {
		_, indent, hasNewline := bytes.CutLast(object.Members[0].Name.BeforeExtra, []byte("\n"))
		if hasNewline && len(bytes.TrimSpace(indent)) == 0 {
			return string(indent)
		}
	}
	return "  "
}

// String returns the edited text. Without an edit it returns the source text, even if that is blank.
func (d *Document) String() string {
	text := d.root.String()
	if text == d.unmodifiedText {
		return d.source
	}
	return text
}

// Find returns the value at a path of member names, or nil.
func (d *Document) Find(path ...string) *hujson.Value {
	value := &d.root
	for _, name := range path {
		value = FindMember(value, name)
	}
	return value
}

// ListElements returns the elements of value, or nil if value is nil or not an array.
func ListElements(value *hujson.Value) []hujson.Value {
	if value == nil {
		return nil
	}
	array, isArray := value.Value.(*hujson.Array)
	if !isArray {
		return nil
	}
	return array.Elements
}

func listMembers(value *hujson.Value) []hujson.ObjectMember {
	if value == nil {
		return nil
	}
	object, isObject := value.Value.(*hujson.Object)
	if !isObject {
		return nil
	}
	return object.Members
}

// ListMemberNames returns each member name of value once.
func ListMemberNames(value *hujson.Value) []string {
	var names []string
	for _, member := range listMembers(value) {
		name := GetString(&member.Name)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// listMemberIndexes returns the indexes of the members of value that have name, in ascending order.
func listMemberIndexes(value *hujson.Value, name string) []int {
	var indexes []int
	for index, member := range listMembers(value) {
		if GetString(&member.Name) == name {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// FindMember returns the value of the last member that has name. It returns nil if there is none, or value is nil.
func FindMember(value *hujson.Value, name string) *hujson.Value {
	indexes := listMemberIndexes(value, name)
	if len(indexes) == 0 {
		return nil
	}
	return &listMembers(value)[indexes[len(indexes)-1]].Value
}

// GetString returns the decoded string, or "" if value is nil or of another type.
func GetString(value *hujson.Value) string {
	if value == nil || value.Value.Kind() != '"' {
		return ""
	}
	return value.Value.(hujson.Literal).String()
}

// GetStrings applies GetString to each element of array.
func GetStrings(array *hujson.Value) []string {
	var values []string
	for _, element := range ListElements(array) {
		values = append(values, GetString(&element))
	}
	return values
}

// Decode returns the Go value that encoding/json gives for value, or nil if there is none.
func Decode(value *hujson.Value) any {
	if value == nil {
		return nil
	}
	standard := value.Clone()
	standard.Minimize()
	var decoded any
	if err := json.Unmarshal(standard.Pack(), &decoded); err != nil {
		return nil
	}
	return decoded
}
