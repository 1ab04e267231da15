package cli

import (
	"strings"
	"testing"
	"time"
)

// The reference for a number of days is that number of hours.
func FuzzDurationMatchesStandardParser(f *testing.F) {
	for _, seed := range []string{"90d", "65535d", "65536d", "0d", "-1h", "1h30m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		actual, isValid := parsePositiveDuration(text)
		expected, err := time.ParseDuration(text)
		if digits, isInDays := strings.CutSuffix(text, "d"); isInDays && isValid {
			expected, err = time.ParseDuration(digits + "h")
			expected *= 24
		}
		if isValid != (err == nil && expected > 0) || isValid && actual != expected {
			t.Errorf("the duration is %v with isValid=%v, expected %v with error %v", actual, isValid, expected, err)
		}
	})
}
