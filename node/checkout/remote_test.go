package checkout

import "testing"

const repoName = "example.com/dev/shop"

func TestNormalizeRemoteMapsEveryURLFormToOneName(t *testing.T) {
	for _, remote := range []string{
		"https://example.com/dev/shop",
		"https://Example.com/Dev/Shop.git/",
		"git@example.com:dev/shop.git",
		"example.com:dev/shop",
		"ssh://git@example.com:2222/dev/shop.git",
		"https://token@example.com/dev/shop",
		"https://dev:secret@example.com:443/dev/shop",
		"https://dev:se/cr?et#@@example.com/dev/shop",
		"https://example.com/dev/shop.git?token=secret",
		"dev:secret@example.com:dev/shop",
		"https://example.com/dev/shop?user=dev@secret",
	} {
		if actual := NormalizeRemote(remote); actual != repoName {
			t.Errorf("NormalizeRemote(%q) = %q, expected %q", remote, actual, repoName)
		}
	}
}

func TestMatchesRepoRequiresWholeTrailingSegments(t *testing.T) {
	for query, expected := range map[string]bool{
		"shop":                         true,
		"dev/Shop":                     true,
		"git@example.com:dev/shop.git": true,
		"hop":                          false,
		"dev":                          false,
	} {
		if actual := MatchesRepo(repoName, query); actual != expected {
			t.Errorf("MatchesRepo(%q, %q) = %v, expected %v", repoName, query, actual, expected)
		}
	}
}
