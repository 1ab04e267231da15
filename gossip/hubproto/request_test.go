package hubproto

import (
	"testing"
	"time"

	"creatura/ledger/ledgertest"
)

func FuzzParse(f *testing.F) {
	keys := ledgertest.NewKeys(f)
	endorsement := ledgertest.NewFleet(f).Records[0]
	seed, err := NewRequest(endorsement, []byte("hub"), MethodWait, nil, time.Now()).Sign(keys)
	ledgertest.RequireNoError(f, err)
	f.Add([]byte(seed))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		signed := SignedRequest(encoded)
		request, err := signed.Parse()
		if err != nil || signed.Verify(keys.Public.Signing) != nil {
			return
		}
		if request.Method != MethodWait || string(request.HubID) != "hub" {
			t.Fatalf("Verify accepted a request that the cell did not sign: %+v", request)
		}
	})
}
