package spool

import (
	"bytes"
	"os"
	"testing"

	"creatura/ledger/codec"
)

func FuzzReadEventSurvivesPut(f *testing.F) {
	f.Add(codec.Encode(&Event{Kind: Ended, Time: 5, Session: "a", Reason: "the session ended"}))
	f.Add(codec.Encode(&Event{Time: -1, Goal: "\xff", TmuxPane: TmuxPane{Socket: "/s", ID: "%0"}}))
	spool := Spool(f.TempDir())
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(spool.joinPath("input"), content, 0o600); err != nil {
			t.Fatal(err)
		}
		event, err := spool.Read("input")
		if err != nil {
			return
		}
		if err := spool.Put(event); err != nil {
			t.Fatal(err)
		}
		fileNames, err := spool.ListPending()
		if err != nil || len(fileNames) != 1 {
			t.Fatalf("the pending events are %q with error %v, expected one", fileNames, err)
		}
		defer spool.Remove(fileNames[0])
		again, err := spool.Read(fileNames[0])
		if err != nil || !bytes.Equal(codec.Encode(again), codec.Encode(event)) {
			t.Errorf("read %+v with error %v, expected %+v", again, err, event)
		}
	})
}
