package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
)

var (
	requireNoError = ledgertest.RequireNoError
	waitUntil      = ledgertest.WaitUntil
)

// assertSummaries compares entries, formatted by summarizeEntries, with expected.
func assertSummaries(t *testing.T, entries []api.Entry, expected ...string) {
	t.Helper()
	if actual := summarizeEntries(entries); !slices.Equal(actual, expected) {
		t.Fatalf("the entries are\n%q, expected\n%q", actual, expected)
	}
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Fatalf("%s: actual %+v, expected %+v", description, actual, expected)
	}
}

// waitForFinding waits until doctor reports checkName with severity and a detail that contains cause. Every severity
// but OK must come with a fix, and an error with exit code 1.
func waitForFinding(vessel *e2etest.Vessel, checkName string, severity api.Severity, cause string) {
	vessel.T.Helper()
	isExpected := func(finding api.Finding) bool {
		return finding.Check == checkName && finding.Severity == severity && strings.Contains(finding.Detail, cause) &&
			(finding.Fix == "") == (severity == api.SeverityOK)
	}
	waitForNoDifference(vessel.T, func() string {
		result := vessel.TryRun("doctor", "--json")
		var findings []api.Finding
		requireNoError(vessel.T, json.Unmarshal([]byte(result.Stdout), &findings))
		if slices.ContainsFunc(findings, isExpected) && (severity != api.SeverityError || result.ExitCode == 1) {
			return ""
		}
		return fmt.Sprintf("doctor exited with code %d and %s, expected %s %s %q", result.ExitCode, result.Stdout,
			checkName, severity, cause)
	})
}

// assertNoFileContains checks that no file under directory contains any of substrings.
func assertNoFileContains(t *testing.T, directory string, substrings ...string) {
	t.Helper()
	if matches := e2etest.FindFilesContaining(t, directory, substrings...); len(matches) > 0 {
		t.Errorf("expected no match, but %q", matches)
	}
}

func assertFileContent(vessel *e2etest.Vessel, name, expected string) {
	vessel.T.Helper()
	actual, err := os.ReadFile(vessel.Path(name))
	if err != nil || string(actual) != expected {
		vessel.T.Fatalf("%s on %s is %.40q (%v), expected %.40q", name, vessel.Name, actual, err, expected)
	}
}

func assertFails(t *testing.T, result e2etest.Result, expectedCode int, expectedCause string) {
	t.Helper()
	if result.ExitCode != expectedCode || !strings.Contains(result.Stderr, expectedCause) {
		t.Errorf("the command returned %+v, expected exit code %d and %q", result, expectedCode, expectedCause)
	}
}

// assertFinishesWithin runs an operation and fails the test if it takes longer than limit.
func assertFinishesWithin(t *testing.T, limit time.Duration, name string, operation func()) {
	t.Helper()
	startedAt := time.Now()
	operation()
	elapsed := time.Since(startedAt).Round(time.Millisecond)
	t.Logf("%s: %v", name, elapsed)
	if elapsed > limit {
		t.Fatalf("%s took %v, expected at most %v", name, elapsed, limit)
	}
}

func assertSubstrings(t *testing.T, text string, expected ...string) {
	t.Helper()
	for _, substring := range expected {
		if !strings.Contains(text, substring) {
			t.Fatalf("expected %q in %q", substring, text)
		}
	}
}

// waitForNoDifference polls findDifference until it returns "", and fails with its last result after the timeout.
func waitForNoDifference(t ledgertest.T, findDifference func() string) {
	t.Helper()
	deadline := time.Now().Add(ledgertest.DefaultTimeout)
	for {
		difference := findDifference()
		if difference == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %s", ledgertest.DefaultTimeout, difference)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// assertLedgerValid fails the test unless every signature in the ledger of vessel verifies.
func assertLedgerValid(t *testing.T, vessel *e2etest.Vessel) {
	t.Helper()
	if faults := e2etest.RunJSON[api.VerifyResult](vessel, "cell", "verify").Faults; len(faults) > 0 {
		t.Fatalf("cell verify on %s reports %q", vessel.Name, faults)
	}
}
