package search_test

import (
	"testing"
	"time"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestSearchReturnsNewestHitsUpToLimit(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		for _, text := range []string{"disk one", "Disk two", "DISK three", "unrelated"} {
			time.Sleep(time.Second)
			node.Call(api.Warn, api.WarnRequest{Text: text})
		}
		hits := node.Call(api.Search, api.SearchRequest{Text: "disk", Limit: 2})
		if len(hits) != 2 || hits[0].Text != "DISK three" || hits[1].Text != "Disk two" {
			t.Errorf("hits = %+v, expected the two newest matches", hits)
		}
	})
}

func TestSearchOmitsSupersededNoteVersions(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		node.Call(api.PutNote, api.NoteRequest{Ref: "fleet/db", Text: "use mysql"})
		node.Call(api.PutNote, api.NoteRequest{Ref: "fleet/db", Text: "use postgres"})
		servicetest.AssertEqual(t, "hit count", len(node.Call(api.Search, api.SearchRequest{Text: "use"})), 1)
	})
}

func TestSearchRejectsInvalidQuery(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		node.RequireError(api.Usage, api.Search, api.SearchRequest{Text: " "})
		node.RequireError(api.Usage, api.Search, api.SearchRequest{Text: "disk", Limit: -1})
		node.RequireError(api.Usage, api.Search, api.SearchRequest{Text: "disk", Kind: "unknown"})
	})
}
