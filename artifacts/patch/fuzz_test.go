package patch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func FuzzRawDiffKeepsEveryPath(f *testing.F) {
	f.Add(":100644 a\tb\n", uint8(0))
	f.Add("::\x00x", uint8(2))
	f.Fuzz(func(t *testing.T, path string, extraParentCount uint8) {
		_, _ = parseRawDiff(path) // It accepts any text.
		if path == "" || strings.Contains(path, "\x00") {
			return
		}
		parentCount := 1 + int(extraParentCount)
		record := fmt.Sprintf("%s%s100755 %safter M\x00%s\x00", strings.Repeat(":", parentCount),
			strings.Repeat("100644 ", parentCount), strings.Repeat("before ", parentCount), path)
		expected := pathChange{path, treeEntry{"100644", "before"}, treeEntry{"100755", "after"}, "commit"}
		changes, err := parseRawDiff("commit\x00" + record + record)
		if err != nil || !slices.Equal(changes, []pathChange{expected, expected}) {
			t.Errorf("the changes are %v with error %v, expected %v twice", changes, err, expected)
		}
	})
}

func FuzzLFSPointerNamesAnObjectInTheStore(f *testing.F) {
	f.Add("version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 1\n")
	f.Add("version https://git-lfs.github.com/spec/v1\noid sha256:../../" + strings.Repeat("a", 58) + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		object, isPointer := parseLFSPointer(text)
		if !isPointer {
			return
		}
		path := joinLFSObject("store", object)
		isInStore := strings.HasPrefix(path, "store") && strings.HasSuffix(path, object) && !strings.Contains(path, ".")
		if !isInStore || !strings.Contains(text, "\noid sha256:"+object) {
			t.Errorf("the object %q has the path %q", object, path)
		}
	})
}
