package ledger_test

import (
	"bytes"
	"errors"
	"testing"

	"creatura/ledger"
	"creatura/ledger/ledgertest"
)

const ephemeralText = "present"

func TestOpenEphemeralAcceptsOnlyUnmodifiedMessagesOfMembers(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	sender, receiver := cells[0], cells[1]
	message, err := sender.SignEphemeral([]byte(ephemeralText))
	requireNoError(t, err)
	if _, _, err := receiver.OpenEphemeral(message); !errors.Is(err, ledger.ErrUnknownSender) {
		t.Errorf("error without the key = %v, expected ErrUnknownSender", err)
	}

	receiver.MergeFrom(sender)
	actualSender, plaintext, err := receiver.OpenEphemeral(message)
	if err != nil || actualSender != sender.Self() || string(plaintext) != ephemeralText {
		t.Errorf("OpenEphemeral = %v, %q, %v; expected the sender and its text", actualSender, plaintext, err)
	}
	for i := range message {
		modified := bytes.Clone(message)
		modified[i] ^= 1
		if _, _, err := receiver.OpenEphemeral(modified); err == nil {
			t.Fatalf("OpenEphemeral accepted the message with byte %d modified", i)
		}
	}

	receiver.Revoke(sender.Self(), 1)
	if _, _, err := receiver.OpenEphemeral(message); !errors.Is(err, ledger.ErrRevokedEntry) {
		t.Errorf("error for a revoked sender = %v, expected ErrRevokedEntry", err)
	}
}

func FuzzOpenEphemeral(f *testing.F) {
	cell := ledgertest.NewFleet(f).NewCells(1)[0]
	message, err := cell.SignEphemeral([]byte(ephemeralText))
	requireNoError(f, err)
	f.Add([]byte(message))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, plaintext, err := cell.OpenEphemeral(data)
		if err == nil && string(plaintext) != ephemeralText {
			t.Fatalf("OpenEphemeral accepted the forged plaintext %q", plaintext)
		}
	})
}
