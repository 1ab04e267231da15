package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/client"
)

func TestSearchReturnsOnlyReadableEntries(t *testing.T) {
	desk, laptop := newCellPair(t)
	claim := desk.Claim("Fix the Zürich checkout", "--repo", "example.com/dev/shop")
	desk.Run("cell", "progress", "--row", "zürich has no tax rule")
	writeFile(desk, "zürich.csv", "a")
	desk.Run("cell", "share", "zürich.csv", "--claim", claim)
	desk.Run("cell", "release", "--evidence", "ZÜRICH passes")
	desk.Run("memory", "put", "fleet/tax", "zürich was 7.7")
	desk.Run("memory", "put", "fleet/tax", "zürich is 8.1")
	e2etest.WaitForConvergence(desk, laptop)
	message := postMessage(laptop, "team", "Is Zürich done?")
	desk.Run("memory", "create", "own", "--class", "private")
	desk.Run("memory", "put", "own/plan", "leave zürich")
	writeFile(desk, "zürich-secret", "a")
	desk.Run("cell", "share", "zürich-secret", "--to", "desk")
	e2etest.WaitForConvergence(desk, laptop)

	assertEqual(t, "all, newest first",
		searchKinds(laptop, "zürich"), []string{"message", "note", "release", "file", "progress", "claim"})
	assertEqual(t, "on the desk", len(searchKinds(desk, "zürich")), 8)
	assertEqual(t, "every word", searchKinds(laptop, "check", "zür"), []string{"claim"})
	assertEqual(t, "an old version of a note", searchKinds(laptop, "7.7"), nil)
	assertEqual(t, "by repository",
		searchKinds(laptop, "zürich", "--repo", "shop"), []string{"release", "file", "progress", "claim"})
	assertEqual(t, "by cell", searchKinds(laptop, "zürich", "--cell", "laptop"), []string{"message"})
	assertEqual(t, "by kind", searchKinds(laptop, "zürich", "--kind", "file"), []string{"file"})
	assertEqual(t, "until", searchKinds(laptop, "zürich", "--until", "1h"), nil)
	assertEqual(t, "since", len(searchKinds(laptop, "zürich", "--since", "1h")), 6)
	laptop.AssertFails(2, "there are claim", "search", "x", "--kind", "hello")
	desk.Run("cell", "redact", message.ID.String())
	assertEqual(t, "a redacted message", searchKinds(desk, "done"), nil)
}

func TestSearchMatchesLinearScan(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	cellLedger := desk.OpenLedger()
	requireNoError(t, e2etest.NewWorkload(7, 0, 1500).Fill(cellLedger, 1500))
	// Older entries are appended last, as after an import.
	requireNoError(t, e2etest.NewWorkload(8, 0, 90_000).Fill(cellLedger, 1500))
	requireNoError(t, cellLedger.Close())
	assertSearchMatchesScan := func() (hitIDs []string) {
		var scannedIDs []string
		claims := listEntries(desk, "--kind", "claim")
		slices.SortFunc(claims, func(a, b api.Entry) int { return b.Time.Compare(a.Time) })
		for _, claim := range claims {
			if strings.Contains(claim.Summary, "refunds") {
				scannedIDs = append(scannedIDs, claim.ID.String())
			}
		}
		for _, hit := range e2etest.RunJSON[[]api.Hit](desk, "search", "refunds", "--limit", "1000") {
			hitIDs = append(hitIDs, hit.ID.String())
		}
		assertEqual(t, "the hits", hitIDs, scannedIDs)
		newest := e2etest.RunJSON[[]api.Hit](desk, "search", "refunds", "--limit", "1")[0]
		assertEqual(t, "the newest hit", newest.ID.String(), scannedIDs[0])
		return hitIDs
	}
	before := assertSearchMatchesScan()
	desk.Run("cell", "redact", before[len(before)-1])
	assertEqual(t, "hits after a redaction", len(assertSearchMatchesScan()), len(before)-1)
}

func TestSearchFoldsCaseAndDiacritics(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("ΟΔΟΣ Straße Cafe\u0301 ﬁle Ｗｉｄｅ 한국어 ガス ışık Łódź Øresund مُحَمَّد שָׁלוֹם co\u00adoperate don’t")
	for _, query := range []string{
		"οδος", "οδός", "STRASSE", "caf\u00e9", "cafe", "file", "wide", "국어", "カ\u3099ス",
		"IŞIK", "lodz", "oresund", "محمد", "שלום", "cooperate", "don't",
	} {
		assertEqual(t, "hits for "+query, searchKinds(desk, query), []string{"claim"})
	}
	for _, query := range []string{"カス", "하"} {
		assertEqual(t, "hits for "+query, searchKinds(desk, query), nil)
	}
}

func TestSearchFindsTheEndOfEveryLongText(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("node", "start")
	node := desk.NewClient()
	const textCount = 12
	for index := range textCount {
		text := fmt.Sprintf("%s last-word-%02d", strings.Repeat("filler ", 4500), index)
		_, err := client.Call(t.Context(), node, api.Warn, api.WarnRequest{Text: text})
		requireNoError(t, err)
	}
	assertEqual(t, "hits for the last word of every text", len(searchKinds(desk, "last-word")), textCount)
	assertEqual(t, "hits for that of the last text", len(searchKinds(desk, "last-word-11")), 1)
	assertEqual(t, "who counts the warnings that it omits",
		strings.Contains(desk.TryRun("who").Stderr, "2 earlier warnings"), true)
}
