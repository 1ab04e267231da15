package diagnostics_test

import (
	"testing"
	"time"

	"creatura/ledger/entry"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func getSeverity(node *servicetest.Node, check string) api.Severity {
	for _, finding := range node.Call(api.Diagnose, api.None{}) {
		if finding.Check == check {
			return finding.Severity
		}
	}
	return ""
}

func TestEntryFromFutureWarnsUntilClockCatchesUp(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		node.Cell.Clock = entry.NewTime(time.Now().Add(time.Hour))
		node.Cell.OpenClaim("fix login")
		servicetest.AssertEqual(t, "severity", getSeverity(node, "clock"), api.SeverityWarning)
		time.Sleep(time.Hour)
		servicetest.AssertEqual(t, "severity an hour later", getSeverity(node, "clock"), api.SeverityOK)
	})
}

func TestRevokedCellIsAnError(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		servicetest.Connect(desk, laptop)
		desk.Call(api.Revoke, api.RevokeRequest{Cell: "laptop", Reason: "stolen"})
		servicetest.AssertEqual(t, "severity on the owner", getSeverity(desk, "cell"), api.SeverityOK)
		servicetest.AssertEqual(t, "severity on the revoked cell", getSeverity(laptop, "cell"), api.SeverityError)
	})
}
