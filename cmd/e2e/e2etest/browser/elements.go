package browser

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"creatura/ledger/ledgertest"
)

// WaitForValue blocks until a JavaScript expression has the value expected. An exception counts as another value.
func (tab *Tab) WaitForValue(expression, expected string) {
	tab.t.Helper()
	script := fmt.Sprintf(`new Promise((done) => {
		const poll = async () => {
			try { window.lastValue = String(await (%s)) } catch (error) { window.lastValue = String(error) }
			window.lastValue === %q ? done(true) : setTimeout(poll, 4);
		};
		poll();
	})`, expression, expected)
	if _, err := getActionResult(tab, chromedp.Evaluate[bool](script, chromedp.EvalAwaitPromise)); err != nil {
		tab.t.Fatalf("%s is %q, expected %q (%v; %q):\n%.3000s", expression, tab.Eval("window.lastValue"), expected,
			err, tab.ConsoleMessages(), tab.Eval("document.body.innerText"))
	}
}

// WaitFor blocks until a JavaScript expression is truthy.
func (tab *Tab) WaitFor(expression string) {
	tab.t.Helper()
	tab.WaitForValue("!!(await ("+expression+"))", "true")
}

// WaitForText blocks until the page contains text.
func (tab *Tab) WaitForText(text string) {
	tab.t.Helper()
	tab.WaitFor(fmt.Sprintf(`document.getElementById("app").textContent.includes(%q)`, text))
}

// FormatQuery returns an expression for the first element that matches selector and contains text.
func FormatQuery(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q))`, selector, text)
}

// locateElement waits for an enabled element, scrolls it into view, and returns its center.
func (tab *Tab) locateElement(selector, text string) (x, y float64) {
	tab.t.Helper()
	query := FormatQuery(selector, text)
	tab.WaitFor(query + "?.matches(':not(:disabled)')")
	center := tab.Eval(`((element) => {
		element.scrollIntoView({ block: "nearest", inline: "nearest" });
		const box = element.getBoundingClientRect();
		return (box.left + box.width / 2) + " " + (box.top + box.height / 2);
	})(` + query + `)`)
	xText, yText, _ := strings.Cut(center, " ")
	x, _ = strconv.ParseFloat(xText, 64) // The script returns two numbers.
	y, _ = strconv.ParseFloat(yText, 64)
	return x, y
}

// Click clicks the first element that matches selector and contains text, once it exists and is enabled.
func (tab *Tab) Click(selector, text string) {
	tab.t.Helper()
	tab.RunActions(chromedp.MouseClickXY(tab.locateElement(selector, text)))
}

// Tap is Click with a finger.
func (tab *Tab) Tap(selector, text string) {
	tab.t.Helper()
	x, y := tab.locateElement(selector, text)
	tab.Call(input.DispatchTouchEvent,
		input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}})
	tab.Call(input.DispatchTouchEvent,
		input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
}

// Reload loads the page again.
func (tab *Tab) Reload() { tab.RunActions(chromedp.Reload()) }

// OpenView follows a link to a fragment, such as "board?by=repo".
func (tab *Tab) OpenView(fragment string) { tab.Eval(fmt.Sprintf("location.hash = %q", fragment)) }

// Call runs a command of the DevTools protocol on the tab, which must succeed.
func (tab *Tab) Call[Params, Result any](command cdp.Command[Params, Result], params Params) Result {
	tab.t.Helper()
	result, err := chromedp.Call(tab.ctx, command, params)
	ledgertest.RequireNoError(tab.t, err)
	return result
}

// WaitForTextAcrossLoads is WaitForText for a page that may be replaced meanwhile.
func (tab *Tab) WaitForTextAcrossLoads(text string) {
	tab.t.Helper()
	ledgertest.WaitUntil(tab.t, "the page shows "+text, func() bool {
		content, err := getActionResult(tab, chromedp.Evaluate[string]("document.body.innerText"))
		return err == nil && strings.Contains(content, text)
	})
}

// PressKey presses the key of one character. Unlike Type, it inserts nothing if the page cancels the key's event.
func (tab *Tab) PressKey(key string) {
	tab.Call(input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: key})
	tab.Call(input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyUp", Key: key})
}
