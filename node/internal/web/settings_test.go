package web

import (
	"crypto/ed25519"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestLastVisitIsAccurateToOneMinute(t *testing.T) {
	settings := &Settings{Path: filepath.Join(t.TempDir(), "web.json")}
	synctest.Test(t, func(t *testing.T) {
		device, err := settings.addDevice("phone", "https://desk.test", make([]byte, ed25519.PublicKeySize))
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		settings.recordVisit(device.ID)
		if age := time.Since(settings.ListDevices()[0].LastSeenAt); age != 0 {
			t.Fatalf("the last visit is %v old, expected 0", age)
		}
	})
}
