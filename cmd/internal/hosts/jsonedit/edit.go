package jsonedit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Set stores the JSON encoding of value at a non-empty path. It creates missing parent objects.
func (d *Document) Set(value any, path ...string) error {
	encoded, err := d.encodeValue(value, len(path))
	if err != nil {
		return err
	}
	target, err := d.findOrInsert(path, encoded.Value)
	if err != nil {
		return err
	}
	d.replaceValue(target, encoded)
	return nil
}

// Append adds the JSON encoding of value to the array at a non-empty path. It creates a missing array and its parents.
func (d *Document) Append(value any, path ...string) error {
	target, err := d.findOrInsert(path, new(hujson.Array))
	if err != nil {
		return err
	}
	array, isArray := target.Value.(*hujson.Array)
	if !isArray {
		return fmt.Errorf("member %q is not an array", path[len(path)-1])
	}
	element, err := d.encodeValue(value, len(path)+1)
	if err != nil {
		return err
	}
	element.BeforeExtra = d.startItem(&array.AfterExtra, len(path))
	array.Elements = append(array.Elements, element)
	return nil
}

// findOrInsert returns the value at path. If there is none, it inserts defaultValue and any missing parent objects.
func (d *Document) findOrInsert(path []string, defaultValue hujson.ValueTrimmed) (*hujson.Value, error) {
	value := &d.root
	for depth, name := range path {
		object, isObject := value.Value.(*hujson.Object)
		if !isObject {
			return nil, fmt.Errorf("member %q is not an object", path[depth-1]) // Parse checked depth 0.
		}
		if FindMember(value, name) == nil {
			inserted := defaultValue
			if depth < len(path)-1 {
				inserted = new(hujson.Object)
			}
			d.appendMember(object, depth, name, inserted)
		}
		value = FindMember(value, name)
	}
	return value, nil
}

// EnableOption adds the member name, with the value true, to object unless that has it. depth is the number of
// containers around object.
func (d *Document) EnableOption(object *hujson.Value, depth int, name string) {
	if members, isObject := object.Value.(*hujson.Object); isObject && FindMember(object, name) == nil {
		d.appendMember(members, depth, name, hujson.Bool(true))
	}
}

// SetMember sets the member name of object, which is nested in depth containers, to the JSON encoding of value.
func (d *Document) SetMember(object *hujson.Value, depth int, name string, value any) error {
	members, isObject := object.Value.(*hujson.Object)
	if !isObject {
		return fmt.Errorf("the parent of member %q is not an object", name)
	}
	encoded, err := d.encodeValue(value, depth+1)
	if err != nil {
		return err
	}
	if target := FindMember(object, name); target != nil {
		d.replaceValue(target, encoded)
	} else {
		d.appendMember(members, depth, name, encoded.Value)
	}
	return nil
}

func (d *Document) appendMember(object *hujson.Object, depth int, name string, value hujson.ValueTrimmed) {
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: d.startItem(&object.AfterExtra, depth), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	})
}

// startItem returns the text that precedes a new last item of a container at depth, and resets closing, the text before
// its closing bracket. A comment in closing stays with the item that it followed.
func (d *Document) startItem(closing *hujson.Extra, depth int) hujson.Extra {
	comments := hujson.Extra(bytes.TrimRight(*closing, " \t\r\n"))
	*closing = d.formatLineBreak(depth)
	return slices.Concat(comments, d.formatLineBreak(depth+1))
}

func (d *Document) formatLineBreak(depth int) hujson.Extra {
	return hujson.Extra(d.newline + strings.Repeat(d.indent, depth))
}

// encodeValue returns the syntax tree of value, indented for depth.
func (d *Document) encodeValue(value any, depth int) (hujson.Value, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(d.indent, depth), d.indent)
	if err := encoder.Encode(value); err != nil {
		return hujson.Value{}, err
	}
	return hujson.Parse(bytes.ReplaceAll(bytes.TrimSpace(text.Bytes()), []byte("\n"), []byte(d.newline)))
}

// RemoveMember removes the member at a non-empty path, and all its duplicates.
func (d *Document) RemoveMember(path ...string) {
	d.RemoveMemberOf(d.Find(path[:len(path)-1]...), path[len(path)-1])
}

// RemoveMemberOf removes each member of object that has name.
func (d *Document) RemoveMemberOf(object *hujson.Value, name string) {
	for _, index := range slices.Backward(listMemberIndexes(object, name)) {
		d.RemoveItem(object, index)
	}
}

// RemoveIfEmpty removes the array or object at a non-empty path if it has no items.
func (d *Document) RemoveIfEmpty(path ...string) {
	value := d.Find(path...)
	if len(listMembers(value)) > 0 || len(ListElements(value)) > 0 {
		return
	}
	// Removing the last of several members with one name would activate an earlier one.
	parent := d.Find(path[:len(path)-1]...)
	if indexes := listMemberIndexes(parent, path[len(path)-1]); len(indexes) == 1 {
		d.RemoveItem(parent, indexes[0])
	}
}

// replaceValue sets target to replacement unless both decode to one value. Comments inside target move in front of it.
func (d *Document) replaceValue(target *hujson.Value, replacement hujson.Value) {
	if reflect.DeepEqual(Decode(target), Decode(&replacement)) {
		return
	}
	innerExtras := listExtras(hujson.Value{Value: target.Value})
	target.BeforeExtra = d.prependComments(innerExtras, target.BeforeExtra)
	target.Value = replacement.Value
}

// RemoveItem removes the member or element at index from container. All comments in and around it stay.
func (d *Document) RemoveItem(container *hujson.Value, index int) {
	var extras []hujson.Extra
	var removed hujson.Value
	var previous *hujson.Value
	var following, closing *hujson.Extra
	switch composite := container.Value.(type) {
	case *hujson.Object:
		extras = listExtras(composite.Members[index].Name)
		removed = composite.Members[index].Value
		composite.Members = slices.Delete(composite.Members, index, index+1)
		closing = &composite.AfterExtra
		if index > 0 {
			previous = &composite.Members[index-1].Value
		}
		if index < len(composite.Members) {
			following = &composite.Members[index].Name.BeforeExtra
		}
	case *hujson.Array:
		removed = composite.Elements[index]
		composite.Elements = slices.Delete(composite.Elements, index, index+1)
		closing = &composite.AfterExtra
		if index > 0 {
			previous = &composite.Elements[index-1]
		}
		if index < len(composite.Elements) {
			following = &composite.Elements[index].BeforeExtra
		}
	}
	extras = append(extras, listExtras(removed)...)
	switch {
	case following != nil:
		*following = d.prependComments(extras, *following)
	case previous != nil:
		// hujson prints a trailing comma if the last value has an AfterExtra, and strict JSON forbids one.
		*closing = d.prependComments(slices.Insert(extras, 0, previous.AfterExtra), *closing)
		previous.AfterExtra = nil
	default:
		*closing = d.prependComments(extras, *closing)
		if len(bytes.TrimSpace(*closing)) == 0 {
			*closing = nil
		}
	}
}

// listExtras returns all whitespace and comments in and around value, in document order.
func listExtras(value hujson.Value) []hujson.Extra {
	extras := []hujson.Extra{value.BeforeExtra}
	switch composite := value.Value.(type) {
	case *hujson.Object:
		for _, member := range composite.Members {
			extras = append(extras, listExtras(member.Name)...)
			extras = append(extras, listExtras(member.Value)...)
		}
		extras = append(extras, composite.AfterExtra)
	case *hujson.Array:
		for _, element := range composite.Elements {
			extras = append(extras, listExtras(element)...)
		}
		extras = append(extras, composite.AfterExtra)
	}
	return append(extras, value.AfterExtra)
}

// prependComments returns suffix, preceded by the comments in extras. It terminates each line comment.
func (d *Document) prependComments(extras []hujson.Extra, suffix hujson.Extra) hujson.Extra {
	for _, extra := range slices.Backward(extras) {
		comments := hujson.Extra(bytes.TrimRight(extra, " \t\r\n"))
		if len(comments) == 0 {
			continue
		}
		if !bytes.HasPrefix(bytes.TrimLeft(suffix, " \t\r"), []byte("\n")) {
			suffix = slices.Concat(hujson.Extra(d.newline), suffix)
		}
		suffix = slices.Concat(comments, suffix)
	}
	return suffix
}
