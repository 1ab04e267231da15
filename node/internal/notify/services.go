package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/discord"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/slack"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/telegram"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/gotify"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ntfy"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/pushover"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"
	"github.com/slack-go/slack/slackutilsx"
)

// service is a part of types.Service.
type service interface {
	Initialize(serviceURL *url.URL, logger types.StdLogger) error
	types.ContextSender
}

// serviceByScheme replaces shoutrrr's router, which links every service. Its webhook and mail services execute
// text/template, so the linker would keep all unused methods of the binary, and each hook would start 9% later.
var serviceByScheme = map[string]func() service{
	"discord":       func() service { return new(discordService) },
	"gotify":        func() service { return new(gotifyService) },
	"ntfy":          func() service { return new(ntfy.Service) },
	"pushover":      func() service { return new(pushover.Service) },
	"slack":         func() service { return new(slackService) },
	"telegram":      func() service { return new(telegramService) },
	"generic":       func() service { return new(webhook) },
	"generic+http":  func() service { return new(webhook) },
	"generic+https": func() service { return new(webhook) },
}

// newService returns the sender for serviceURL. Its error may contain parts of the URL.
func newService(serviceURL string) (types.ContextSender, error) {
	parsed, err := url.Parse(serviceURL)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	construct, isKnown := serviceByScheme[parsed.Scheme]
	if !isKnown {
		return nil, fmt.Errorf(
			"its scheme must be one of %s",
			strings.Join(slices.Sorted(maps.Keys(serviceByScheme)), ", "),
		)
	}
	sender := construct()
	return sender, sender.Initialize(parsed, nil)
}

// discordService rejects the option with which Discord would parse a notice.
type discordService struct{ discord.Service }

func (s *discordService) Initialize(serviceURL *url.URL, logger types.StdLogger) error {
	err := s.Service.Initialize(serviceURL, logger)
	if err == nil && s.Config.JSON {
		return errors.New("a notice is plain text; remove the parameter json")
	}
	return err
}

// telegramService rejects the option with which Telegram would parse a notice.
type telegramService struct{ telegram.Service }

func (s *telegramService) Initialize(serviceURL *url.URL, logger types.StdLogger) error {
	err := s.Service.Initialize(serviceURL, logger)
	if err == nil && s.Config.ParseMode != telegram.ParseModeNone {
		return errors.New("a notice is plain text; remove the parameter parsemode")
	}
	return err
}

// gotifyService replaces the default title, which names shoutrrr.
type gotifyService struct{ gotify.Service }

func (s *gotifyService) Initialize(serviceURL *url.URL, logger types.StdLogger) error {
	err := s.Service.Initialize(serviceURL, logger)
	if err == nil && s.Config.Title == "Shoutrrr notification" {
		s.Config.Title = noticeTitle
	}
	return err
}

// slackService escapes a notice, because Slack interprets <!channel> and links in angle brackets. It also sets a title:
// shoutrrr sends the lines as attachments, which Slack leaves out of a push notification.
type slackService struct{ slack.Service }

func (s *slackService) SendContext(ctx context.Context, message string, params *types.Params) error {
	s.Config.Title = cmp.Or(s.Config.Title, noticeTitle)
	return s.Service.SendContext(ctx, slackutilsx.EscapeMessage(message), params)
}
