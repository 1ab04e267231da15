package outbound

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"

	"creatura/ledger/ledgertest"
)

const sampleToken = "token-that-the-detector-knows"

func isCredentialContent(t *testing.T, content []byte) bool {
	directory := t.TempDir()
	ledgertest.RequireNoError(t, os.WriteFile(filepath.Join(directory, "data"), content, 0o600))
	hasSecret := func(text string) bool { return strings.Contains(text, sampleToken) }
	tree, err := New(t.TempDir(), hasSecret).NewTree(directory, nil)
	ledgertest.RequireNoError(t, err)
	isCredential, err := tree.IsCredential("data")
	ledgertest.RequireNoError(t, err)
	return isCredential
}

func encryptWithAge(t *testing.T, recipient age.Recipient) []byte {
	var output bytes.Buffer
	armored := armor.NewWriter(&output)
	writer, err := age.Encrypt(armored, recipient)
	ledgertest.RequireNoError(t, err)
	ledgertest.RequireNoError(t, writer.Close())
	ledgertest.RequireNoError(t, armored.Close())
	return output.Bytes()
}

func TestIsCredentialRecognizesEncodedKeys(t *testing.T) {
	passphrase, err := age.NewScryptRecipient("passphrase")
	ledgertest.RequireNoError(t, err)
	passphrase.SetWorkFactor(1)
	identity, err := age.GenerateHybridIdentity()
	ledgertest.RequireNoError(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ledgertest.RequireNoError(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	ledgertest.RequireNoError(t, err)
	sec1, err := x509.MarshalECPrivateKey(key)
	ledgertest.RequireNoError(t, err)
	publicKey, err := x509.MarshalPKIXPublicKey(key.Public())
	ledgertest.RequireNoError(t, err)

	for name, test := range map[string]struct {
		content  []byte
		expected bool
	}{
		"an owner's backup":            {encryptWithAge(t, passphrase), true},
		"an age file for a public key": {encryptWithAge(t, identity.Recipient()), false},
		"a PKCS #8 key":                {pkcs8, true},
		"a SEC 1 key":                  {sec1, true},
		"a public key":                 {publicKey, false},
	} {
		if actual := isCredentialContent(t, test.content); actual != test.expected {
			t.Errorf("%s: IsCredential = %v", name, actual)
		}
	}
}

func TestIsCredentialFindsTokenAcrossChunks(t *testing.T) {
	for _, filler := range []string{".", "line\n"} {
		for offset := 2*inspectedBytes - 10_000; offset < 2*inspectedBytes; offset += 499 {
			content := strings.Repeat(filler, offset)[:offset] + sampleToken + strings.Repeat(filler, 10_000)
			if !isCredentialContent(t, []byte(content)) {
				t.Fatalf("a token at offset %d among %q was not found", offset, filler)
			}
		}
		content := strings.Repeat(filler, inspectedBytes)[:inspectedBytes-5] + sampleToken
		if !isCredentialContent(t, []byte(content)) {
			t.Fatalf("a token at the end of the first chunk among %q was not found", filler)
		}
	}
}
