package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"
)

// Slack is the provider name in a Link entry. It is the only provider.
const Slack = "slack"

const (
	// postInterval is Slack's rate limit for one channel.
	postInterval   = time.Second
	requestTimeout = 30 * time.Second
	// maxBackoffExponent caps the retry delay at 64 times postInterval.
	maxBackoffExponent = 6
	// maxPostBytes leaves a margin below the 4,000 characters that Slack recommends.
	maxPostBytes = 3500
	// maxChunkRuneCount is small enough that a chunk of a line fits in one post after escaping.
	maxChunkRuneCount = 500
)

// Account is the address and the credential for one Slack channel.
type Account struct {
	// SlackChannel is the ID or the name of the Slack channel.
	SlackChannel string `json:"to"`
	Token        string `json:"token"`
	// BaseURL overrides the base URL of the Slack BaseURL.
	BaseURL string `json:"api,omitempty"`
}

func (a Account) getBaseURL() string { return cmp.Or(a.BaseURL, slack.APIURL) }

func (a Account) newClient() *slack.Client {
	httpClient := &http.Client{
		Timeout: requestTimeout,
		// Following a redirect would send the request body, which contains the token, to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	baseURL := strings.TrimSuffix(a.getBaseURL(), "/") + "/"
	return slack.New(a.Token, slack.OptionHTTPClient(httpClient), slack.OptionAPIURL(baseURL))
}

// Verify checks that the base URL is secure, that Slack accepts the token, and that the token may post messages.
func (a Account) Verify(ctx context.Context) error {
	if !isSecureURL(a.getBaseURL()) {
		return errors.New("the API URL must start with https://, or the token would be sent unencrypted")
	}
	response, err := a.newClient().AuthTestContext(ctx)
	if err != nil {
		return fmt.Errorf("the token was not accepted (%w); it must be a bot token with the scope chat:write", err)
	}
	// auth.test needs no scope, and lists the token's scopes in a header. A proxy may omit that header.
	headers := response.Header.Values("X-OAuth-Scopes")
	scopes := strings.Fields(strings.ReplaceAll(strings.Join(headers, ","), ",", " "))
	if len(headers) > 0 && !slices.ContainsFunc(scopes, canPost) {
		return fmt.Errorf("the token lacks the scope chat:write (it has %.200q); "+
			"add that scope to the Slack app, reinstall the app, and run this again", strings.Join(scopes, ", "))
	}
	return nil
}

// isSecureURL reports whether rawURL uses HTTPS, or HTTP to a loopback host.
func isSecureURL(rawURL string) bool {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return false
	}
	isLoopback := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
	return parsed.Scheme == "https" || (parsed.Scheme == "http" && isLoopback)
}

// canPost reports whether scope is chat:write or one of the legacy scopes that allow chat.postMessage.
func canPost(scope string) bool {
	return slices.Contains([]string{"chat:write", "chat:write:bot", "chat:write:user", "bot", "post", "client"}, scope)
}

// postText posts escaped text with all of Slack's formatting, mentions and link previews disabled.
func (a Account) postText(ctx context.Context, text string) error {
	_, _, err := a.newClient().PostMessageContext(ctx, a.SlackChannel,
		slack.MsgOptionText(text, false),
		slack.MsgOptionDisableMarkdown(),
		slack.MsgOptionParse(false),
		slack.MsgOptionLinkNames(false),
		slack.MsgOptionDisableLinkUnfurl(),
		slack.MsgOptionDisableMediaUnfurl(),
	)
	return err
}

func isRateLimited(err error) bool {
	_, isLimited := errors.AsType[*slack.RateLimitedError](err)
	return isLimited
}

// computeRetryDelay returns the delay after err, which followed failureCount consecutive failures. No error is treated
// as permanent, because the user can fix even one such as not_in_channel.
func computeRetryDelay(err error, failureCount int) time.Duration {
	if rateLimitErr, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return max(rateLimitErr.RetryAfter, postInterval)
	}
	return postInterval << min(failureCount, maxBackoffExponent)
}

// formatPosts splits a message into escaped posts. Each starts with heading, and every other line is quoted, so that
// text cannot imitate the heading of another author.
func formatPosts(heading, text string) []string {
	const quotePrefix = "\n│ "
	heading = strings.Join(strings.Fields(heading), " ")
	heading = slackutilsx.EscapeMessage(fmt.Sprintf("%.200s", heading))
	posts := []string{heading + ":"}
	for line := range strings.FieldsFuncSeq(text, isLineBreak) {
		prefix := quotePrefix
		for chunk := range slices.Chunk([]rune(line), maxChunkRuneCount) {
			escaped := slackutilsx.EscapeMessage(string(chunk))
			if len(posts[len(posts)-1])+len(escaped) > maxPostBytes {
				posts = append(posts, heading+", continued:")
				prefix = quotePrefix
			}
			posts[len(posts)-1] += prefix + escaped
			prefix = ""
		}
	}
	return posts
}

func isLineBreak(character rune) bool {
	return strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", character)
}
