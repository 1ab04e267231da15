package ledgertest

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// CheckProperty checks property checkCount times with a fixed seed. The flags -rapid.checks and -rapid.seed override
// both.
func CheckProperty(t *testing.T, checkCount int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]int{"rapid.seed": 2027, "rapid.checks": checkCount} {
		rapidFlag := flag.Lookup(name)
		if rapidFlag.Value.String() == rapidFlag.DefValue {
			RequireNoError(t, rapidFlag.Value.Set(strconv.Itoa(value)))
			defer func() { RequireNoError(t, rapidFlag.Value.Set(rapidFlag.DefValue)) }()
		}
	}
	rapid.Check(t, property)
}
