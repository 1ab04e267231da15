package repos

import "testing"

func TestDeriveRepoNameMasksTokenInPath(t *testing.T) {
	const token = "Zq8wErT5yUi2oPa7sDf4" + "gHj1kL9xCv3BnM6QaZ0w"
	const uuid = "ef831f73-a584-4a9d-9f5d-2acc9a784717"
	const hex = "9fceb02d0ae598e95dc970b74767f19372d61af8"
	for remote, expected := range map[string]string{
		"https://git.example.com/t/" + token + "/x.git":     "git.example.com/t/[secret]/x",
		"https://git.example.com/" + token + "/x/":          "git.example.com/[secret]/x",
		"git@git.example.com:" + token + "/x.git":           "git.example.com/[secret]/x",
		"https://git.example.com/t/" + hex + "/x.git":       "git.example.com/t/[secret]/x",
		"https://gist.example.com/dev/" + hex + ".git":      "gist.example.com/dev/" + hex,
		"https://example.com/" + uuid + "/_git/x":           "example.com/" + uuid + "/_git/x",
		"https://example.com/k8s-e2e-i18n-a11y-x86/x.git":   "example.com/k8s-e2e-i18n-a11y-x86/x",
		"https://example.com/AWSCloudFormationS3Labs/x.git": "example.com/awscloudformations3labs/x",
	} {
		if actual := DeriveRepoName(remote); actual != expected {
			t.Errorf("DeriveRepoName(%q) = %q, expected %q", remote, actual, expected)
		}
	}
}
