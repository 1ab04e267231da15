package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

// bindArgs requires one positional argument for each of targets, and stores it there.
func bindArgs(targets ...*string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := checkArgCount(cmd, args, len(targets), len(targets)); err != nil {
			return err
		}
		for i, target := range targets {
			*target = args[i]
		}
		return nil
	}
}

// bindOptionalArg accepts at most one positional argument, and stores it in target.
func bindOptionalArg(target *string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			*target = args[0]
		}
		return checkArgCount(cmd, args, 0, 1)
	}
}

// bindArgList requires at least minCount positional arguments, and stores them in target.
func bindArgList(target *[]string, minCount int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		*target = args
		return checkArgCount(cmd, args, minCount, math.MaxInt)
	}
}

func checkArgCount(cmd *cobra.Command, args []string, minCount, maxCount int) error {
	switch {
	case len(args) < minCount:
		return fmt.Errorf("an argument is missing (usage: %s)", formatSynopsis(cmd))
	case len(args) > maxCount:
		return fmt.Errorf("unexpected argument %.40q (usage: %s)", args[maxCount], formatSynopsis(cmd))
	default:
		return nil
	}
}

func addRequiredFlag(cmd *cobra.Command, target *string, name, usage string) {
	cmd.Flags().StringVar(target, name, "", usage+" (required)")
	_ = cmd.MarkFlagRequired(name)
}

func addOutputFlag(cmd *cobra.Command, path *string) {
	addRequiredFlag(cmd, path, "out", "the `file` to write, or - for stdout")
}

func addCellNameFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "name", "", "the cell's display `name` (default: the computer's name)")
}

// sizeValue is a flag value for a positive number of bytes, such as 64MiB.
type sizeValue struct{ target *uint64 }

func (sizeValue) Type() string     { return "size" }
func (v sizeValue) String() string { return humanize.IBytes(*v.target) }

func (v sizeValue) Set(text string) error {
	sizeBytes, err := humanize.ParseBytes(text)
	if err != nil || sizeBytes == 0 {
		return errors.New("expected a size such as 64MiB")
	}
	*v.target = sizeBytes
	return nil
}

const day = 24 * time.Hour

// durationValue is a flag value for a positive duration that may be given in days, such as 90d.
type durationValue struct{ target *time.Duration }

// optionalDurationValue is a durationValue that may be zero.
type optionalDurationValue struct{ durationValue }

func (v optionalDurationValue) Set(text string) error {
	if duration, err := time.ParseDuration(text); err == nil && duration == 0 {
		*v.target = 0
		return nil
	}
	return v.durationValue.Set(text)
}

func (durationValue) Type() string { return "duration" }

func (v durationValue) String() string {
	if *v.target == 0 {
		return "" // The help then shows no default.
	}
	if *v.target%day != 0 {
		return v.target.String()
	}
	return fmt.Sprintf("%dd", *v.target/day)
}

func (v durationValue) Set(text string) error {
	duration, ok := parsePositiveDuration(text)
	if !ok {
		return errors.New("expected a positive duration such as 30s, 12h or 7d")
	}
	*v.target = duration
	return nil
}

func parsePositiveDuration(text string) (time.Duration, bool) {
	digits, isInDays := strings.CutSuffix(text, "d")
	if !isInDays {
		duration, err := time.ParseDuration(text)
		return duration, err == nil && duration > 0
	}
	dayCount, err := strconv.ParseUint(digits, 10, 16) // 16 bits of days cannot overflow a time.Duration.
	return time.Duration(dayCount) * day, err == nil && dayCount > 0
}

// timeValue is a flag value for an instant: a duration before now, a local date, or a time in RFC 3339.
type timeValue struct{ target *time.Time }

func (timeValue) Type() string   { return "time" }
func (timeValue) String() string { return "" }

func (v timeValue) Set(text string) error {
	if age, ok := parsePositiveDuration(text); ok {
		*v.target = time.Now().Add(-age)
		return nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if instant, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			*v.target = instant
			return nil
		}
	}
	return errors.New("expected a time such as 7d, 12h or 2027-01-31")
}
