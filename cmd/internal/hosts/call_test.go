package hosts

import (
	"os"
	"strings"
	"testing"
)

func FuzzParseCall(f *testing.F) {
	for _, host := range ListHosts() {
		events, err := os.ReadFile("testdata/" + host.Name + ".jsonl")
		requireNoError(f, err)
		for event := range strings.Lines(string(events)) {
			f.Add(event)
		}
	}
	f.Fuzz(func(t *testing.T, event string) {
		for _, host := range ListHosts() {
			call, _ := host.ParseCall(strings.NewReader(event))
			if call != nil && (call.Session == "" || call.Tool != host.Name || call.Goal != "") {
				t.Errorf("%s: call = %+v, expected a session, the tool's name and no goal", host.Name, call)
			}
		}
	})
}
