package notify

import (
	"context"
	"fmt"
	"html"
	"runtime"
	"strings"
	"sync"

	"github.com/gen2brain/beeep"
)

var setDesktopAppName = sync.OnceFunc(func() { beeep.AppName = noticeTitle })

// sendDesktopNotice returns when ctx is done, even if the desktop has not responded. beeep has no timeout.
func sendDesktopNotice(ctx context.Context, text string) error {
	setDesktopAppName()
	result := make(chan error, 1)
	go func() { result <- beeep.Notify(noticeTitle, escapeDesktopText(runtime.GOOS, text), "") }()
	var err error
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		const format = "the node reaches no desktop; restart it from a desktop session, and on Linux install notify-send: %w"
		return fmt.Errorf(format, err)
	}
	return nil
}

// escapeDesktopText keeps the desktop of operatingSystem from interpreting text, which comes from any cell.
func escapeDesktopText(operatingSystem, text string) string {
	switch operatingSystem {
	case "linux": // A notification server interprets markup.
		return html.EscapeString(text)
	case "windows":
		// beeep puts text into a CDATA section unescaped. If Windows rejects that XML, beeep runs it in an expandable
		// here-string of PowerShell, where $(…) executes. No escape works in both, so the characters become fullwidth.
		return strings.NewReplacer("]]>", "]]＞", "$", "＄", "`", "｀", "@", "＠").Replace(text)
	}
	return text
}
