package outbound

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"creatura/ledger/codec"
)

func TestReaderFindsKeyAtEveryChunkBoundary(t *testing.T) {
	key := codec.Armor("CELL PRIVATE KEY", make([]byte, 64))
	padding := strings.Repeat(".", 2*keyWindowBytes)
	for _, form := range []string{key, strings.ReplaceAll(key, "\n", `\r\n`), strings.ReplaceAll(key, "\n", "\n> ")} {
		sources := []io.Reader{iotest.OneByteReader(strings.NewReader(padding + form))}
		for index := range len(form) {
			first, second := strings.NewReader(padding+form[:index]), strings.NewReader(form[index:]+padding)
			sources = append(sources, io.MultiReader(first, second))
		}
		for index, source := range sources {
			_, err := io.Copy(io.Discard, NewReader("input", source))
			if _, isHomeError := errors.AsType[*HomeError](err); !isHomeError {
				t.Fatalf("source %d of %q: error = %v, expected a HomeError", index, form, err)
			}
		}
	}
}

func TestReaderPassesOtherContentUnchanged(t *testing.T) {
	content := "it has no line -----BEGIN CREATURA CELL PRIVATE KEY-----; restore the file\n" +
		strings.Repeat(" ", 300) + codec.Armor("REQUEST", make([]byte, 64))
	if err := iotest.TestReader(NewReader("input", strings.NewReader(content)), []byte(content)); err != nil {
		t.Error(err)
	}
}

func TestIsCredentialNameMatchesConventionalNames(t *testing.T) {
	for name, expected := range map[string]bool{
		".env": true, "api/.env.local": true, "prod.env": true, ".ENV": true, "id_rsa": true,
		"tls/server.key.bak": true, ".docker/config.json": true, "terraform.tfstate.backup": true,
		".envrc": true, ".envrc.local": true, ".flaskenv": true, "env.local": true, "env.production": true,
		".env_prod": true, "terraform.tfvars": true, "prod.auto.tfvars.json": true, "local.settings.json": true,
		"key.der": true, "AuthKey_1.p8": true, ".dev.vars.staging": true, ".terraformrc": true, ".psql_history": true,
		"client_secret_1.json": true, "secrets.prod.yaml": true, ".claude.json.before-creatura": true,
		"cert.der": false, "terraform.tfvars.example": false, "secrets.go": false, "env.local.ts": false,
		"order_history": false, "settings.json": false,
		".env.example": false, "id_rsa.pub": false, "config.json": false, "credentials.go": false, "env.ts": false,
	} {
		if actual := isCredentialName(name); actual != expected {
			t.Errorf("isCredentialName(%q) = %v", name, actual)
		}
	}
}
