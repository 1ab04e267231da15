package jsonedit

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// listCommentCharacters sorts its result, because an edit may move a comment.
func listCommentCharacters(document *Document) []string {
	var characters []string
	for _, extra := range listExtras(document.root) {
		characters = append(characters, strings.Split(strings.Join(strings.Fields(string(extra)), ""), "")...)
	}
	slices.Sort(characters)
	return characters
}

// The reference is the same edit on the decoded map.
func FuzzEditMatchesDecodedValue(f *testing.F) {
	for operation := range uint8(3) {
		f.Add("{\r\n\t\"a\": {\"b\": [1, /* c */ 2], \"d\": 3} // e\r\n}", "a", "b", operation)
		f.Add(`{"a": 1, "a": {"b": [], /* c */ "b": [2,] /* d */,},}`, "a", "b", operation)
		f.Add(" ", "a\"", "", operation)
	}
	f.Fuzz(func(t *testing.T, text, parentName, name string, operation uint8) {
		document, err := Parse(text)
		if err != nil {
			return
		}
		if document.String() != text {
			t.Fatalf("without an edit, the text is %q", document)
		}
		parentName, name = strings.ToValidUTF8(parentName, ""), strings.ToValidUTF8(name, "")
		expected, isDecoded := Decode(document.Find()).(map[string]any)
		if !isDecoded {
			return // A number exceeds float64.
		}
		expectedComments := listCommentCharacters(document)
		if _, hasParent := expected[parentName]; !hasParent && operation%3 != 0 {
			expected[parentName] = map[string]any{}
		}
		parent, isValidEdit := expected[parentName].(map[string]any)
		var edited any
		switch operation % 3 {
		case 0:
			document.RemoveMember(parentName, name)
			isValidEdit = true
		case 1:
			edited = map[string]any{"key": "<value>"}
			err = document.Set(edited, parentName, name)
		case 2:
			current, hasMember := parent[name]
			elements, isArray := current.([]any)
			isValidEdit = isValidEdit && (isArray || !hasMember)
			edited = slices.Concat(elements, []any{true})
			err = document.Append(true, parentName, name)
		}
		if (err == nil) != isValidEdit {
			t.Fatalf("the error is %v, expected isValidEdit=%v", err, isValidEdit)
		}
		if err != nil {
			return
		}
		if delete(parent, name); edited != nil {
			parent[name] = edited
		}
		reparsed, err := Parse(document.String())
		if err != nil || !reflect.DeepEqual(Decode(reparsed.Find()), expected) {
			t.Fatalf("the edited text is %q with error %v, expected the value %v", document, err, expected)
		}
		if !slices.Equal(listCommentCharacters(reparsed), expectedComments) {
			t.Errorf("the comments of %q have changed", document)
		}
		if json.Valid([]byte(text)) && !json.Valid([]byte(document.String())) {
			t.Errorf("%q is no longer strict JSON", document)
		}
	})
}
