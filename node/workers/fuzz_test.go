package workers

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzExtractGoalIsOneShortLine(f *testing.F) {
	f.Add("\n  Fix the build\r\nand more")
	f.Add(strings.Repeat("é", 300))
	f.Fuzz(func(t *testing.T, prompt string) {
		goal := ExtractGoal(prompt)
		isBlank := strings.TrimSpace(prompt) == ""
		if strings.Contains(goal, "\n") || utf8.RuneCountInString(goal) > 201 || (goal == "") != isBlank {
			t.Errorf("the goal is %q", goal)
		}
		if field := sanitizeField(goal); !utf8.ValidString(field) {
			t.Errorf("the recorded goal %q is not UTF-8", field)
		}
	})
}
