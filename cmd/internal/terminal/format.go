package terminal

import (
	"fmt"
	"time"
)

// FormatDuration rounds duration down to a single unit, as in "5m". A negative duration is "0s".
func FormatDuration(duration time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case duration < time.Minute:
		return fmt.Sprintf("%ds", max(duration, 0)/time.Second)
	case duration < time.Hour:
		return fmt.Sprintf("%dm", duration/time.Minute)
	case duration < 2*day:
		return fmt.Sprintf("%dh", duration/time.Hour)
	}
	return fmt.Sprintf("%dd", duration/day)
}

// FormatAge formats the time since t, as in "5m". The zero time is "never".
func FormatAge(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return FormatDuration(time.Since(t))
}

// FormatAgo formats the time since t, as in "5m ago". The zero time is "never".
func FormatAgo(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return FormatAge(t) + " ago"
}

// FormatCount returns count followed by the matching form of a noun.
func FormatCount[N int | uint64](count N, singular, plural string) string {
	if count == 1 {
		return "1 " + singular
	}
	return fmt.Sprint(count, " ", plural)
}
