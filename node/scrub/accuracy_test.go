package scrub

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

const (
	commitHash   = "9fceb02d0ae598e95dc970b74767f19372d61af8"
	hexDigits    = "0123456789abcdef"
	lowerLetters = "abcdefghijklmnopqrstuvwxyz"
	base62Digits = lowerLetters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

func TestMaskSecretsPreservesTextThatResemblesSecrets(t *testing.T) {
	for text := range strings.Lines(`http://localhost:5173/@vite/client
http://localhost:3000/users?email=bob@example.com
http://web:3000/users/bob@example.com and http://[::1]:8080/@fs/src/main.ts
http://localhost:${PORT}/@vite/client or http://host:port/@me or http://%s:%d/pkg@v1
{"url":"http://web:3000","email":"bob@example.com"}
[docs](https://example.com:8443),bob@example.com
https://registry.example.com:4873/@acme/ui@1.2.3
postgres://db:5432/app?user=bob@example.com
docker://alpine:3.18@sha256:` + commitHash + `
git+ssh://git@example.com:acme/shop.git@v1
https://firstname.lastname@example.com/acme/shop.git
postgres://user:password@localhost/app and redis://:${REDIS_PASSWORD}@cache and https://u:<token>@example.com
https://example.com/acme/auth/commit/` + commitHash + `
https://example.com/search?key=user-profile-settings&token=$TOKEN&page_token=CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA
https://docs.example.com/document/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit
golang.org/x/oauth2 v0.30.0 h1:dnDm7JmhM45NNpd8FDDeLhK6FwqbOf4MLCM9zb1BOHI=
golang.org/x/oauth2 v0.30.0/go.mod h1:B++QgG3ZKulg6sRPGD/mqlHQs5rB3Ml9erfeDY7xKlU=
example.com/secret v1.0.0 h1:dnDm7JmhM45NNpd8FDDeLhK6FwqbOf4MLCM9zb1BOHI=
"js-tokens": "sha256-dnDm7JmhM45NNpd8FDDeLhK6FwqbOf4MLCM9zb1BOHI="
https://example.com/` + commitHash + `/shop.git and https://example.com/shop.git/tree/1BxiMVs0XRA5nFMdKvBdBZjgmU/a
The auth fix: ` + commitHash + `
auth: ` + commitHash + `
Fixed the token refresh, ` + commitHash + ` has it
fix-token-refresh: ` + commitHash + `
token_store.go: ` + commitHash + `
AUTH_COMMIT=` + commitHash + `
datadog upgrade: ` + commitHash + `
sourcegraph indexes ` + commitHash + ` now
cache key: ` + commitHash + `
auth session: ef831f73-a584-4a9d-9f5d-2acc9a784717
Bearer authentication/authorization
the bearer token_refresh_interval_v2 setting
curl -H "Authorization: Bearer YOUR_ACCESS_TOKEN" https://example.com
key, err := x509.ParsePKCS8PrivateKey
SIOCGTOKEN = -0x3f879678
Token: legacyUserJWT,
publicKey = ed25519.PublicKeySize
return s.handleHTTP2UpgradeFrames
it starts with -----BEGIN PRIVATE KEY----- and the loader rejects it for no clear reason`) {
		if actual := MaskSecrets(text); actual != text {
			t.Errorf("MaskSecrets(%q) = %q", text, actual)
		}
	}
}

// A secretTemplate is a text in which SECRET is replaced by prefix and length random characters of alphabet.
type secretTemplate struct {
	text, prefix, alphabet string
	length                 int
}

func (s secretTemplate) generateSecret(random *rand.Rand) string {
	secret := make([]byte, s.length)
	for index := range secret {
		secret[index] = s.alphabet[random.IntN(len(s.alphabet))]
	}
	return s.prefix + string(secret)
}

var secretTemplates = []secretTemplate{
	{"push with SECRET please", "ghp_", base62Digits, 36},
	{"the maps key (SECRET), rotated", "AIza", base62Digits, 35},
	{"use SECRET, then deploy", "sk_live_", base62Digits, 24},
	{"https://example.com/SECRET/shop.git", "glpat-", base62Digits, 20},
	{"https://example.com/SECRET/shop.git", "npm_", base62Digits, 36},
	{"https://example.com/token/SECRET/shop.git", "", base62Digits, 32},
	{"git clone https://git.example.com/t/SECRET/x.git.", "", base62Digits, 40},
	{"https://chat.example.com/api/webhooks/1029384756/SECRET", "", base62Digits + "-_", 68},
	{"https://api.example.com/botSECRET/getMe", "123456789:AA", base62Digits, 33},
	{"https://example.com/shop.git?access_token=SECRET&ref=main", "", hexDigits, 40},
	{"(https://example.com/maps?key=SECRET).", "", base62Digits, 32},
	{"https://example.com/blob?sv=2024&sig=SECRET&sp=r", "%2B", base62Digits, 43},
	{"https://example.com/callback#id_token=SECRET&state=1", "", base62Digits, 24},
	{"mysql://db/app?user=app&password=SECRET&ssl=true", "", lowerLetters, 8},
	{"https://example.com/login?next=SECRET", "ftp%3A%2F%2Fapp%3Aw0rd%40", lowerLetters, 8},
	{"https://SECRET@example.com/shop.git", "", hexDigits, 40},
	{"https://SECRET:x-oauth-basic@example.com/shop.git", "", base62Digits, 32},
	{"https://dev:SECRET@example.com/@acme/ui?by=bob@example.com", "", base62Digits, 12},
	{"postgres://app:SECRET@db.example.com/app", "", base62Digits + `@/#?:%!$&*"'<>^`, 16},
	{"redis://:SECRET@cache:6379", "", base62Digits + "+/", 24},
	{"amqp://app:SECRET@queue/", "1234/", base62Digits, 8},
	{"https://dev:SECRET@example.com", "12#", base62Digits, 8},
	{"smtp://bob@example.com:SECRET@mail.example.com", "a/", base62Digits, 8},
	{"amqp://app,eu:SECRET@queue", "", base62Digits, 12},
	{"http://a.example/,https://dev:SECRET@b.example/", "", base62Digits, 12},
	{"Authorization: Bearer SECRET", "", base62Digits, 24},
	{"Authorization: Bearer SECRET", "", hexDigits, 40},
	{"Authorization: Basic SECRET", "", base62Digits + "+/", 28},
	{"curl -u admin:SECRET https://example.com", "", base62Digits, 12},
	{"API_KEY=SECRET", "", hexDigits, 32},
	{"SECRET_KEY_BASE=SECRET", "", hexDigits, 64},
	{"GitHub token: SECRET", "", hexDigits, 40},
	{"the token for staging: SECRET", "", hexDigits, 40},
	{"my API key from yesterday: SECRET", "", base62Digits, 32},
	{`{"client_secret": "SECRET"}`, "", base62Digits + "-_", 32},
	{"connect(token=SECRET, retries=3)", "", base62Digits, 24},
	{`password = "SECRET"`, "", base62Digits, 16},
	{"aws_secret_access_key = SECRET", "", base62Digits + "+/", 40},
	{"-----BEGIN " + "PRIVATE KEY-----\nSECRET", "MIIE", base62Digits + "+/", 60},
}

func TestMaskSecretsMasksGeneratedSecrets(t *testing.T) {
	const sampleCount, minMaskedCount = 200, 196
	random := rand.New(rand.NewPCG(1, 2))
	totalCount := 0
	for _, template := range secretTemplates {
		before, after, _ := strings.CutLast(template.text, "SECRET")
		maskedCount := 0
		failedOutput := ""
		for range sampleCount {
			secret := template.generateSecret(random)
			actual := MaskSecrets(before + secret + after)
			if containsFragment(actual, secret[len(template.prefix):]) || !strings.HasSuffix(actual, after) {
				failedOutput = actual
				continue
			}
			maskedCount++
			if remasked := MaskSecrets(actual); remasked != actual {
				t.Errorf("MaskSecrets(%q) = %q, expected masked text to stay unchanged", actual, remasked)
			}
		}
		totalCount += maskedCount
		if maskedCount < minMaskedCount {
			t.Errorf("%q: masked %d of %d; one failure is %q", template.text, maskedCount, sampleCount, failedOutput)
		}
	}
	t.Logf("masked %d of %d", totalCount, sampleCount*len(secretTemplates))
}

// containsFragment reports whether text contains any 6 consecutive bytes of secret.
func containsFragment(text, secret string) bool {
	const fragmentBytes = 6
	for index := range len(secret) - fragmentBytes + 1 {
		if strings.Contains(text, secret[index:index+fragmentBytes]) {
			return true
		}
	}
	return false
}

// TestReportChangedCorpusLines logs each line of the file $SCRUB_CORPUS that MaskSecrets changes.
func TestReportChangedCorpusLines(t *testing.T) {
	path := os.Getenv("SCRUB_CORPUS")
	if path == "" {
		t.Skip("SCRUB_CORPUS is not set")
	}
	corpus, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var lineCount, changedCount int
	for line := range strings.Lines(string(corpus)) {
		lineCount++
		if actual := MaskSecrets(line); actual != line {
			changedCount++
			t.Logf("%.200q became %.200q", line, actual)
		}
	}
	t.Logf("changed %d of %d lines", changedCount, lineCount)
}

// BenchmarkMaskSecrets shows that the throughput on repetitive input is independent of its size.
func BenchmarkMaskSecrets(b *testing.B) {
	for _, unit := range []string{"a://b:c", "@a/", "&key=%41", "token=", "curl -u ", "Bearer ", "/key/a"} {
		for name, sizeBytes := range map[string]int{"16KiB": 16 << 10, "160KiB": 160 << 10} {
			text := "https://a:b" + strings.Repeat(unit, sizeBytes/len(unit))
			b.Run(unit+"_"+name, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					MaskSecrets(text)
				}
			})
		}
	}
}

func TestHasSecretRequiresGeneratedValue(t *testing.T) {
	const token = "Zq8wErT5" + "yUi2oPa7sDf4gHj1"
	for content, expected := range map[string]bool{
		"//registry.example.com/:_authToken=" + token:                    true,
		`{"client_secret": "` + token + `"}`:                             true,
		"stripe.init('sk_live_" + token + "')":                           true,
		"-----BEGIN " + "EC PRIVATE KEY-----\n" + token:                  true,
		"db: postgres://app:" + token[:10] + "@db.example.com/app":       true,
		"db: postgres://postgres:postgres@localhost/app":                 false,
		"rawJWT := findOperatorRawJWT(options)":                          false,
		`password := "correct-horse-battery"`:                            false,
		"-----BEGIN CERTIFICATE-----\n" + token:                          false,
		"example.com/auth v1.0.0 h1:" + token + "=\nrev = " + commitHash: false,
	} {
		if actual := HasSecret(content); actual != expected {
			t.Errorf("HasSecret(%q) = %v, expected %v", content, actual, expected)
		}
	}
}
