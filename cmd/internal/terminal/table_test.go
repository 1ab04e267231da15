package terminal

import (
	"strings"
	"testing"
)

func TestPrintTableFitsScreenWidth(t *testing.T) {
	table := &Table{Columns: []Column{
		{Title: "STATE"},
		{Title: "EMPTY"},
		{Title: "GOAL", MinWidth: 10},
		{Title: "AGE"},
		{Title: "ID", IsOptional: true},
	}}
	table.AddTextRow("idle", "", "修复登录页面的密码重置", "2m", "0123456789")
	table.AddTextRow("working", "", "a\nb", "10s", "abcdef0123")
	for width, expectedLines := range map[int][]string{
		0: {
			"STATE    GOAL                    AGE  ID",
			"idle     修复登录页面的密码重置  2m   0123456789",
			"working  a b                     10s  abcdef0123",
		},
		38: {
			"STATE    GOAL          AGE  ID",
			"idle     修复登录页…   2m   0123456789",
			"working  a b           10s  abcdef0123",
		},
		30: {
			"STATE    GOAL              AGE",
			"idle     修复登录页面的…   2m",
			"working  a b               10s",
		},
	} {
		var output strings.Builder
		screen := &Screen{writer: &output, Width: width}
		screen.PrintTable(table)
		if expected := strings.Join(expectedLines, "\n") + "\n"; output.String() != expected {
			t.Errorf("width %d: actual:\n%s\nexpected:\n%s", width, &output, expected)
		}
	}
}
