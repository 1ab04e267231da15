package gossip

import (
	"testing"

	"creatura/ledger/ledgertest"
)

func TestMain(m *testing.M) { ledgertest.RunAndCheckLeaks(m) }
