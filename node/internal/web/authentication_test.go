package web

import (
	"testing"
	"testing/synctest"
	"time"

	"creatura/node/api"
)

func TestPairingCodeIsSingleUseAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var codes pairingCodes
		first, second := codes.issueCode(), codes.issueCode()
		time.Sleep(api.PairingTTL - time.Second)
		if !codes.redeemCode(first) {
			t.Error("a new code was rejected")
		}
		if codes.redeemCode(first) {
			t.Error("a code was accepted twice")
		}
		time.Sleep(2 * time.Second)
		if codes.redeemCode(second) {
			t.Error("an expired code was accepted")
		}
	})
}
