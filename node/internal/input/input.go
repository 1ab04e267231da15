// Package input validates the free text of a request and masks the credentials in it.
package input

import (
	"context"
	"fmt"
	"strings"

	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/repos"
	"creatura/node/internal/server"
	"creatura/node/scrub"
)

// SanitizeText checks *text against maxBytes, normalizes its white space and masks its credentials in place. If it
// masks any, it adds a warning to the call of ctx. Messages refer to the text as field.
func SanitizeText(ctx context.Context, field string, text *string, maxBytes int) error {
	if len(*text) > maxBytes {
		const format = "the %s is %d bytes long, and the limit is %d; shorten it"
		return api.Errorf(api.Usage, format, field, len(*text), maxBytes)
	}
	normalized := strings.TrimSpace(strings.ReplaceAll(*text, "\r\n", "\n"))
	*text = scrub.MaskSecrets(normalized)
	if *text != normalized {
		const format = "Part of the %s looks like a credential, so %s was stored in its place."
		server.GetCall(ctx).AddWarning(fmt.Sprintf(format, field, scrub.Mask))
	}
	return nil
}

// SanitizeRequiredText is SanitizeText for a text of up to api.MaxTextBytes that must not be blank.
func SanitizeRequiredText(ctx context.Context, field string, text *string) error {
	if strings.TrimSpace(*text) == "" {
		return api.Errorf(api.Usage, "the %s is empty; provide a non-blank text", field)
	}
	return SanitizeText(ctx, field, text, api.MaxTextBytes)
}

// SanitizeRepo replaces a repository's URL in *repo with its sanitized name.
func SanitizeRepo(ctx context.Context, repo *string) error {
	*repo = repos.DeriveRepoName(*repo)
	return SanitizeText(ctx, "repository", repo, api.MaxFieldBytes)
}

// SanitizeSessionContext sanitizes every field of session in place.
func SanitizeSessionContext(ctx context.Context, session *work.SessionContext) error {
	if err := SanitizeRepo(ctx, &session.Repo); err != nil {
		return err
	}
	fields := []struct {
		name string
		text *string
	}{
		{"branch", &session.Branch},
		{"directory", &session.Directory},
		{"tool", &session.Tool},
		{"session", &session.Session},
	}
	for _, field := range fields {
		if err := SanitizeText(ctx, field.name, field.text, api.MaxFieldBytes); err != nil {
			return err
		}
	}
	return nil
}

// RejectCredential fails if a new name or address contains a credential, because the mask is not valid in a name.
func RejectCredential(name string) error {
	isSeparator := func(r rune) bool { return r == '/' || r == ':' }
	for segment := range strings.FieldsFuncSeq(name, isSeparator) {
		if scrub.MaskSecrets(segment) != segment {
			return api.Errorf(api.Usage, "the name contains what looks like a credential; choose another")
		}
	}
	return nil
}
