package scrub

import (
	"strings"
	"testing"
)

// The secrets are fake. They are concatenated so that secret scanners do not flag this file.
func TestMaskSecretsMasksKnownFormats(t *testing.T) {
	const randomText = "Zq8wErT5" + "yUi2oPa7sDf4gHj1"
	for _, testCase := range []struct{ template, secret string }{
		{"push with SECRET please", "ghp_" + "R4nd0mT0k3nV4lu3F0rT3st1ngOnly9xQ7zK"},
		{"SECRET is the key id", "AKIA" + "QYLPMN5HHHFPZAM2"},
		{"slack: SECRET.", "xoxb-" + "2837465091-1029384756123-" + randomText},
		{"stripe SECRET", "sk_live_" + randomText},
		{"export ANTHROPIC_API_KEY=SECRET", "sk-ant-api03-" + strings.Repeat(randomText+"kL9xCv3", 3) + "AA"},
		{`password = "SECRET"`, randomText[:16]},
		{"psql postgres://app:SECRET@db.example.com/app", "p@ss/w0rd"},
		{"curl -H 'Authorization: Bearer SECRET'", randomText},
		{"the key is SECRET", "-----BEGIN " + "OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ"},
	} {
		text := strings.Replace(testCase.template, "SECRET", testCase.secret, 1)
		expected := strings.Replace(testCase.template, "SECRET", Mask, 1)
		if actual := MaskSecrets(text); actual != expected {
			t.Errorf("MaskSecrets(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestMaskSecretsPreservesOrdinaryText(t *testing.T) {
	for _, text := range []string{
		"revert 9fceb02d0ae598e95dc970b74767f19372d61af8, which broke the API",
		"session ef831f73-a584-4a9d-9f5d-2acc9a784717 has no token",
		"/home/dev/shop/internal/auth/token_store_test.go",
		"feature/api-key-rotation",
		"see https://example.com:8443/docs?page=2 or mail dev@example.com",
		"set token=$GITHUB_TOKEN in the workflow",
		"修复登录页面的密码重置",
	} {
		if actual := MaskSecrets(text); actual != text {
			t.Errorf("MaskSecrets(%q) = %q, expected no change", text, actual)
		}
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	allowlists := []allowlist{getRuleSet().Allowlist}
	for _, parsedRule := range getRuleSet().Rules {
		allowlists = append(allowlists, parsedRule.Allowlists...)
		if parsedRule.Regex.getRegexp().NumSubexp() < parsedRule.SecretGroup || len(parsedRule.Keywords) == 0 {
			t.Errorf("rule %s lacks keywords or its secret group", parsedRule.ID)
		}
	}
	for _, list := range allowlists {
		for _, allowed := range list.Regexes {
			allowed.getRegexp() // It panics if the expression is invalid.
		}
	}
}

func FuzzMaskSecrets(f *testing.F) {
	f.Add("İ https://dev:hunter2pass@example.com Bearer 0123456789abcdefghij")
	f.Fuzz(func(t *testing.T, text string) {
		if actual := MaskSecrets(text); actual != text && !strings.Contains(actual, Mask) {
			t.Fatalf("MaskSecrets(%q) = %q, expected no change or a mask", text, actual)
		}
	})
}
