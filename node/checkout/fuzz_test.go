package checkout

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func FuzzRemoteFormsShareOneNameWithoutPassword(f *testing.F) {
	f.Add("Example.com", "team/Shop", "p@ss/w:rd?#")
	f.Add("git.example", "shop", "")
	isPlain := regexp.MustCompile(`^\w[\w.-]*\w \w+(/\w+)*$`).MatchString
	f.Fuzz(func(t *testing.T, host, path, password string) {
		NormalizeRemote(password) // It accepts any text.
		if !isPlain(host + " " + path) {
			return
		}
		expected := strings.ToLower(host + "/" + path)
		for _, remote := range []string{
			"git@" + host + ":" + path + ".git",
			host + ":" + path,
			"ssh://git@" + host + ":22/" + path + "/",
			"https://user:" + password + "@" + host + "/" + path + ".git",
		} {
			if actual := NormalizeRemote(remote); actual != expected || !MatchesRepo(expected, remote) {
				t.Errorf("the name of %q is %q, expected %q", remote, actual, expected)
			}
		}
	})
}

func FuzzReflogYieldsTheLoggedCommit(f *testing.F) {
	f.Add("cut line\n", "Ann Lee", "fix: go from a to b")
	f.Add("", "", "Merge made by hand")
	f.Fuzz(func(t *testing.T, earlierText, author, subject string) {
		// git removes these characters.
		if strings.ContainsAny(author+subject, "\t\n") {
			return
		}
		before, after := strings.Repeat("a", 40), strings.Repeat("b", 40)
		line := fmt.Sprintf("%s %s %s <a@b> 100 +0100\tcommit: %s\n", before, after, author, subject)
		commits, _ := parseReflog(earlierText+"\n"+line, 100, 100)
		if len(commits) == 0 || commits[len(commits)-1].ID != after || commits[len(commits)-1].Subject != subject {
			t.Errorf("the commits are %q, expected the last to have the subject %q", commits, subject)
		}
		if commits, hasReachedStart := parseReflog(line, 101, 102); !slices.Equal(commits, nil) || !hasReachedStart {
			t.Errorf("a later period has the commits %q", commits)
		}
	})
}
