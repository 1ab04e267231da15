package notify

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"creatura/node/api"
	"creatura/node/internal/lookup"
	"creatura/node/scrub"
)

const (
	noticeTitle = "creatura"
	sendTimeout = 20 * time.Second
	// maxNoticeItemCount bounds the lines of a merged notice.
	maxNoticeItemCount = 10
	lineRuneCount      = 240
	// maxNoticeRuneCount leaves room for the count of omitted items within the 1,024 characters of Pushover and the
	// 4,096 bytes of ntfy. A notice that a service rejects would be retried for as long as its items last.
	maxNoticeRuneCount = 1000
)

var phraseByKind = map[api.ItemKind]string{
	api.ItemPermission: "asks for a permission",
	api.ItemQuestion:   "has a question",
	api.ItemFailed:     "has failed",
	api.ItemBlocked:    "is blocked",
	api.ItemDead:       "has died",
	api.ItemMention:    "mentioned you",
	api.ItemFinished:   "has finished its turn",
}

// formatNotice merges items. Without hasDetails it names only each one's machine, tool and kind.
func formatNotice(items []api.InboxItem, hasDetails bool) string {
	var lines []string
	runeCount := 0
	for _, item := range items[:min(len(items), maxNoticeItemCount)] {
		line := item.Name + " " + phraseByKind[item.Kind]
		if item.Tool != "" {
			line = item.Tool + " on " + line
		}
		if hasDetails {
			line += " (" + item.Goal + ")"
			line = strings.TrimSuffix(line+": "+scrub.MaskSecrets(item.Summary), ": ")
		}
		line = lookup.TruncateLine(strings.Map(replaceInvisible, line), lineRuneCount)
		runeCount += utf8.RuneCountInString(line) + len("\n")
		if runeCount > maxNoticeRuneCount {
			break
		}
		lines = append(lines, line)
	}
	if omittedCount := len(items) - len(lines); omittedCount > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", omittedCount))
	}
	return strings.Join(lines, "\n")
}

func replaceInvisible(character rune) rune {
	if unicode.IsPrint(character) {
		return character
	}
	return ' '
}

func validateURL(serviceURL string) error {
	if serviceURL == api.DesktopURL {
		return nil
	}
	if _, err := newService(serviceURL); err != nil {
		const format = "the destination must be %q or a shoutrrr URL such as ntfy://ntfy.sh/TOPIC or, " +
			"for a webhook, generic+https://HOST/PATH: %v"
		return api.Errorf(api.Usage, format, api.DesktopURL, removeURL(err, serviceURL))
	}
	return nil
}

func sendNotice(ctx context.Context, serviceURL, message string) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if serviceURL == api.DesktopURL {
		return sendDesktopNotice(ctx, message)
	}
	sender, err := newService(serviceURL)
	if err == nil {
		err = sender.SendContext(ctx, message, nil)
	}
	if err != nil {
		return removeURL(err, serviceURL)
	}
	return nil
}

// removeURL returns err without the parts of serviceURL that can be secrets.
func removeURL(err error, serviceURL string) error {
	const minSecretBytes = 4
	secrets := []string{serviceURL}
	if parsed, parseErr := url.Parse(serviceURL); parseErr == nil {
		password, _ := parsed.User.Password()
		secrets = append(secrets, parsed.RawQuery, password, parsed.User.Username())
		secrets = append(secrets, strings.Split(parsed.Path, "/")...)
	}
	text := err.Error()
	for _, secret := range secrets {
		if len(secret) >= minSecretBytes {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return errors.New(lookup.TruncateLine(scrub.MaskSecrets(text), 2*lineRuneCount))
}
