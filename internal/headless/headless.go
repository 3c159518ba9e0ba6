// Package headless drives Chromium for the viewer's tests and benchmark. farm itself does not use it.
package headless

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/chromedp/chromedp"
)

// Program is the browser's name on PATH.
const Program = "chromium"

// patience bounds a wait for what should come at once, even on a loaded machine.
const patience = time.Minute

// Tab is a browser with one page and a new profile, which can reach only loopback.
type Tab struct {
	ctx   context.Context
	Close func()
}

// Open starts a browser.
func Open() (*Tab, error) {
	path, err := exec.LookPath(Program)
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 900),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.NoSandbox, // It cannot start as root, or in most containers.
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("accept-lang", "en-US"),
		chromedp.Flag("force-prefers-reduced-motion", true)) // Without a GPU, a spinner takes a core.
	browser, endBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(browser)
	tab := &Tab{ctx: ctx, Close: func() { closeTab(); endBrowser() }}
	if err := chromedp.Do(ctx); err != nil {
		tab.Close()
		return nil, err
	}
	return tab, nil
}

// Do runs steps in the page.
func (t *Tab) Do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(t.ctx, 2*patience)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

// Visit loads an address afresh, even where only its fragment is new.
func (t *Tab) Visit(url string) error {
	return t.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// Eval returns the value of a JavaScript expression, or of the promise that it makes.
func Eval[Value any](t *Tab, expression string) (Value, error) {
	ctx, cancel := context.WithTimeout(t.ctx, 2*patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[Value](expression, chromedp.EvalAwaitPromise))
}

// Await returns once a JavaScript condition holds in a frame. If it never does, the error has the page's text.
func (t *Tab) Await(condition string) error {
	_, err := Eval[bool](t, fmt.Sprintf(`(async () => {
		for (const end = Date.now() + %d; !(%s); await new Promise(requestAnimationFrame)) {
			if (Date.now() > end) throw Error('the page shows: ' + document.body.innerText.replace(/\s+/g, ' ').slice(0, 2000));
		}
		return true;
	})()`, patience.Milliseconds(), condition))
	if err != nil {
		return fmt.Errorf("wait for %s: %w", condition, err)
	}
	return nil
}

// Shows is the condition that an element which matches selector has text in it.
func Shows(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].some(element => element.textContent.includes(%q))`, selector, text)
}
