// Package browser drives headless Chromium, for tests and benchmarks of the page.
package browser

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"creatura/ledger/ledgertest"
)

// ProxyHost is the only name that the browser resolves, to 127.0.0.1. It accepts any certificate.
const ProxyHost = "desk.test"

// Tab is the only page of a browser process.
type Tab struct {
	t ledgertest.T
	// ctx identifies the tab to chromedp.
	ctx context.Context

	mu              sync.Mutex
	consoleMessages []string
}

// Open starts a browser with a temporary HOME and no DNS queries. The test's cleanup terminates it.
func Open(t ledgertest.T) *Tab {
	home, err := os.MkdirTemp("", "browser")
	ledgertest.RequireNoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.NoInheritEnv,
		chromedp.Env("HOME="+home, "PATH=/usr/bin:/bin"),
		chromedp.Flag("host-resolver-rules", "MAP "+ProxyHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("ignore-certificate-errors", true))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		_ = os.RemoveAll(home)
	})
	ledgertest.RequireNoError(t, chromedp.Do(ctx))
	focus := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, focus)
	ledgertest.RequireNoError(t, err)
	tab := &Tab{t: t, ctx: ctx}
	console := chromedp.Console(ctx)
	go func() {
		for message, err := range console {
			if err == nil {
				tab.mu.Lock()
				tab.consoleMessages = append(tab.consoleMessages, fmt.Sprint(message))
				tab.mu.Unlock()
			}
		}
	}()
	return tab
}

// ConsoleMessages returns the page's log messages and uncaught exceptions.
func (tab *Tab) ConsoleMessages() []string {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return tab.consoleMessages
}

func (tab *Tab) tryRunActions(actions ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(tab.ctx, ledgertest.DefaultTimeout)
	defer cancel()
	return chromedp.Do(ctx, actions...)
}

// RunActions runs actions, which must succeed.
func (tab *Tab) RunActions(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ledgertest.RequireNoError(tab.t, tab.tryRunActions(actions...))
}

func getActionResult[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	var value T
	err := tab.tryRunActions(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		var err error
		value, err = action(ctx, target)
		return err
	}))
	return value, err
}

// Navigate loads a page.
func (tab *Tab) Navigate(url string) { tab.RunActions(chromedp.Navigate(url)) }

// Type presses keys.
func (tab *Tab) Type(keys string) { tab.RunActions(chromedp.KeyEvent(keys)) }

// Resize sets the window's size.
func (tab *Tab) Resize(width, height int64) { tab.RunActions(chromedp.EmulateViewport(width, height)) }

// Eval returns the awaited value of a JavaScript expression as a string.
func (tab *Tab) Eval(script string) string {
	tab.t.Helper()
	promise := "Promise.resolve(" + script + ").then(String)"
	text, err := getActionResult(tab, chromedp.Evaluate[string](promise, chromedp.EvalAwaitPromise))
	ledgertest.RequireNoError(tab.t, err)
	return text
}

// SaveScreenshot writes the viewport to path as a PNG.
func (tab *Tab) SaveScreenshot(path string) {
	png, err := getActionResult(tab, chromedp.CaptureScreenshot())
	ledgertest.RequireNoError(tab.t, err)
	ledgertest.RequireNoError(tab.t, os.WriteFile(path, png, 0o600))
}
