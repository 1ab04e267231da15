package process

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestParseProcessArgumentsSeparatesTheEnvironment(t *testing.T) {
	data := append(binary.NativeEndian.AppendUint32(nil, 3), "/usr/bin/grep\x00\x00\x00grep\x00\x00RUN=1\x00HOME=/a"...)
	arguments, environment := parseProcessArguments(data)
	if !slices.Equal(arguments, []string{"grep", "", "RUN=1"}) || !slices.Equal(environment, []string{"HOME=/a"}) {
		t.Errorf("arguments = %q, environment = %q", arguments, environment)
	}
	for length := range len(data) - len("HOME=/a") {
		if _, environment := parseProcessArguments(data[:length]); slices.Contains(environment, "RUN=1") {
			t.Errorf("the environment of the first %d bytes is %q", length, environment)
		}
	}
}
