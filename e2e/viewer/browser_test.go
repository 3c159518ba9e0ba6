package viewer

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"farm/farm"
	"farm/internal/headless"
	"farm/internal/journal"
)

// A browser shows a project's viewer.
type browser struct {
	viewer
	tab *headless.Tab
}

func (p *project) browse() browser {
	p.t.Helper()
	if _, err := exec.LookPath(headless.Program); err != nil && os.Getenv("CI") != "true" {
		p.t.Skip(headless.Program, "is not installed")
	}
	v := p.serve("--no-open")
	tab, err := headless.Open()
	check(p.t, err)
	p.t.Cleanup(tab.Close)
	b := browser{v, tab}
	b.visit("")
	return b
}

func (b browser) visit(route string) {
	b.t.Helper()
	check(b.t, b.tab.Visit(b.url+"#/"+route))
	b.holds(`document.querySelector('[data-connection=live]')`)
}

func (b browser) holds(condition string) {
	b.t.Helper()
	check(b.t, b.tab.Await(condition))
}

func (b browser) sees(selector, text string) {
	b.t.Helper()
	b.holds(headless.Shows(selector, text))
}

// lists waits until the elements that match selector, each put through a function, are want.
func (b browser) lists(selector, function, want string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(%s).join() === %q`, selector, function, want))
}

// on runs a statement on `element`, once there is one. A click by position could miss on a page that is live.
func (b browser) on(selector, statement string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`(element => { if (element) { %s; return true } })(document.querySelector(%q))`, statement, selector))
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.on(selector, "element.click()")
}

func (b browser) choose(name, value string) {
	b.t.Helper()
	b.on("select[name="+name+"]", fmt.Sprintf(`element.value = %q; element.dispatchEvent(new Event('change'))`, value))
}

func (b browser) press(keys string) {
	b.t.Helper()
	check(b.t, b.tab.Do(chromedp.KeyEvent(keys)))
}

const (
	text   = `element => element.textContent`
	isDark = `parseInt(getComputedStyle(document.documentElement).backgroundColor.slice(4)) < 64`
)

func TestLiveTask(t *testing.T) {
	p := newProject(t)
	b := p.browse()
	b.sees("main", "No task has been dispatched")
	b.holds(`window.neverReloaded = true`)

	p.work(`await turn$FARM_ROUND
		if [ $FARM_ROUND = 0 ]; then echo guess > src/b.txt; exit; fi
		echo thinking harder; await last; sed -i.old s/broken/fix/ src/a.txt; rm src/a.txt.old; echo Mended line two. > "$FARM_REPORT"`)
	p.dispatch(5, "fix", "Mend line two", "--detach")
	b.sees("[data-section=running] [data-task=fix]", "Mend line two")
	b.click("[data-task=fix] .name")
	b.sees("[data-kind=turn_started]", "Turn 1")
	p.release("turn0")
	b.sees("[data-kind=gated]", "Red, exit 1")
	b.sees("[data-kind=turn_started]", "Turn 2")
	b.click("[data-choice=everything]")
	b.sees("[data-kind=worked]", "Work saved")

	b.click("[data-choice=log]")
	b.sees(".log", "turn 2")
	p.release("turn1")
	b.sees(".log", "thinking harder")
	b.sees(".heading .pill", "Running")
	p.release("last")
	b.sees(".heading .pill", "Passed")
	b.click("[data-choice=overview]")
	b.lists("[data-kind=gated] .pill", text, "Red, exit 1,Green")
	b.sees(".checks", "2 files changed, all inside the boundary")
	b.click("[data-choice=report]")
	b.sees(".prose", "Mended line two.")

	b.click("[data-choice=changes]")
	b.lists(".diff :is(del, ins)", text, "broken,fix,guess")
	b.holds(`new Set(['.added', '.removed', '.kept'].map(kind => getComputedStyle(document.querySelector(kind)).backgroundColor)).size === 3`)
	b.click(`[data-choice="0"]`)
	b.lists(".diff :is(del, ins)", text, "guess")
	b.sees(".output", "FAIL: no fix")
	b.holds(`window.neverReloaded`)

	b.holds("!(" + isDark + ")")
	check(t, b.tab.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
		return err
	})))
	b.holds(isDark)
	b.choose("theme", "light")
	b.holds("!(" + isDark + ")")
	b.choose("language", "zh")
	b.sees(".heading .pill", "已通过")

	b.stop()
	b.sees("[role=alert]", "farm ui 已无响应")
	// The settings outlast a viewer, whose successor has another port.
	b.viewer = p.serve("--no-open")
	b.visit("")
	b.sees("[data-section=finished]", "已通过")
	b.holds("!(" + isDark + ") && document.documentElement.lang === 'zh'")
	b.choose("theme", "dark")
	b.holds(isDark)
}

func TestMarkupAndLongText(t *testing.T) {
	// It has no slash, so that it can name a file.
	const markup = `<script>window.ran=1<script><img src=x onerror=window.ran=1>`
	p := newProject(t)
	p.env = append(p.env, "MARKUP="+markup)
	p.work(`seq -f 'line %g.' 20000; seq -f 'line %g.' 600 > src/z.txt; echo "$MARKUP" | tee "src/$MARKUP" "$MARKUP" "$FARM_REPORT"; echo "fix $MARKUP" >> src/a.txt`)
	p.dispatch(3, "fix", "Show "+markup+"</script>")
	p.post(markup+"</script>", "--kind", "question", "--title", markup)
	b := p.browse()
	for _, place := range []struct{ route, selector string }{
		{"board", ".goal"},
		{"task/fix", "[data-key=violations]"},
		{"task/fix?tab=brief", ".prose"},
		{"task/fix?tab=log", ".log"},
		{"task/fix?tab=report", ".prose"},
		{"task/fix?tab=changes", ".diff .file"},
		{"task/fix?tab=changes", ".diff ins"},
		{"task/fix?tab=changes", ".output"},
		{"forum", ".post .prose"},
		{"forum", ".threads"},
	} {
		b.on("body", fmt.Sprintf(`location.hash = %q`, "#/"+place.route))
		tab := "main"
		if _, name, hasTab := strings.Cut(place.route, "tab="); hasTab {
			tab = "[data-key=" + name + "]"
		}
		b.sees(tab+" "+place.selector, markup)
		b.holds(`!window.ran && !document.querySelector('main :is(script, img)')`)
	}
	// Were a view ever to slip, the browser would refuse.
	b.holds(`(() => { try { document.body.innerHTML = '<b>' } catch { return true } })()`)

	b.visit("task/fix?tab=log")
	b.click("[data-page=first]")
	b.sees(".log", "line 1.")
	b.holds("!" + headless.Shows(".log", "line 9000."))
	b.click("[data-page=later]")
	b.sees(".log", "line 9000.")
	b.click("[data-choice=changes]")
	b.click("[data-key=changes] [data-page=last]")
	b.sees(".diff", "line 600.")
	b.holds("!" + headless.Shows(".diff", "line 1."))

	check(t, b.tab.Do(chromedp.EmulateViewport(360, 700)))
	for route, selector := range map[string]string{"board": ".row", "task/fix": ".timeline", "task/fix?tab=changes": ".diff", "workers": ".chart", "forum": ".post"} {
		b.on("body", fmt.Sprintf(`location.hash = %q`, "#/"+route))
		b.sees(selector, "")
		b.holds(`document.documentElement.scrollWidth <= document.documentElement.clientWidth`)
	}
}

func TestForum(t *testing.T) {
	p := newProject(t)
	b := p.browse()
	b.click("[data-choice=forum]")
	b.sees("main", "in no forum")
	first := p.post("Rename it?", "--kind", "proposal")
	question := p.post("Why?", "--kind", "question", "--reply-to", first)
	p.post("Agreed.", "--kind", "decision", "--thread", first)
	b.lists(".post .prose", text, "Rename it?,Why?,Agreed.")
	p.post("It misleads.", "--kind", "reply", "--reply-to", question)
	b.lists(".post .prose", text, "Rename it?,Why?,Agreed.,It misleads.")
	b.click("[data-choice=tree]")
	b.lists(".post", `post => post.dataset.depth + post.querySelector('.prose').textContent`, "0Rename it?,1Why?,2It misleads.,1Agreed.")

	p.farm(0, "forum", "bind", "ops")
	p.post("Disk is full", "--kind", "blocker")
	b.lists(".threads b", text, "Disk is full,Rename it?")
	b.click("[data-choice=shop]")
	b.lists(".threads b", text, "Rename it?")
}

// planOf200 has one task that passes, one that fails, and one that is held, for which all the others wait.
func planOf200() string {
	task := func(name, rest string) string {
		return fmt.Sprintf("[[task]]\nname = %[1]q\ngoal = 'Make %[1]s'\nallow = '%[1]s'\naccept = 'test -f %[1]s'\nrounds = 0\n%s\n", name, rest)
	}
	tasks := []string{task("good", ""), task("bad", ""), task("held", "approve = true\nneeds = 'good'"), task("last", "needs = 'bad'")}
	for i := range 98 {
		tasks = append(tasks, task(fmt.Sprint("move-", i), "needs = 'held'"), task(fmt.Sprint("test-", i), fmt.Sprintf("needs = 'move-%d'", i)))
	}
	return strings.Join(tasks, "")
}

func TestPlanAndBoard(t *testing.T) {
	p := newProject(t)
	p.write("big.toml", planOf200())
	p.work(`[ $FARM_TASK = bad ] || touch $FARM_TASK`)
	p.farm(3, "run", "big.toml")
	p.work(`echo $PPID > "$HOME/supervisor"; echo begun; await never`)
	p.dispatch(5, "slow", "Take long", "--detach")
	p.farm(5, "wait", "slow", "--pattern", "begun")

	b := p.browse()
	const task = `row => row.dataset.task`
	b.lists("[data-section]", `section => section.dataset.section`, "needs_you,running,finished")
	b.lists("[data-section=needs_you] .row", task, "plan-big,held,bad")
	check(t, b.tab.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.CallBrowser(ctx, chrome.SetPermission, chrome.SetPermissionParams{Permission: &chrome.PermissionDescriptor{Name: "clipboard-read"}, Setting: chrome.PermissionSettingGranted})
		return err
	})))
	b.on("[data-task=held] .command button", "element.focus()")
	b.press(kb.Enter)
	b.holds(`await navigator.clipboard.readText() === 'farm approve held'`)

	// A supervisor that is killed writes nothing, and the board still learns of it.
	pid, err := os.ReadFile(filepath.Join(p.home, "supervisor"))
	check(t, err)
	supervisor, err := strconv.Atoi(strings.TrimSpace(string(pid)))
	check(t, err)
	check(t, syscall.Kill(supervisor, syscall.SIGKILL))
	defer p.farm(0, "stop", "slow")
	b.sees("[data-section=needs_you] [data-task=slow]", "Interrupted")

	// This is the record that a task on a fleet has of its machine.
	journals, _ := filepath.Glob(filepath.Join(p.home, ".local/state/farm/projects/*/tasks/slow/journal.jsonl"))
	check(t, journal.Append(journals[0], farm.Event{Time: time.Now(), Kind: farm.Heard, Pulse: &farm.Pulse{Machine: "rack-2"}}))
	b.sees("[data-task=slow] .tag", "rack-2")

	b.choose("state", "failed")
	b.lists(".row", task, "bad")
	b.choose("state", "")
	b.lists(".row", task, "plan-big,held,slow,bad,good")
	b.press("/")
	b.on("input:focus", "element.select()") // The driver types the slash even though the page has taken it.
	b.press("make held")
	b.lists(".row", task, "held")
	b.press(kb.Escape + "j" + kb.Enter)
	b.sees(".chosen", "farm approve held")
	b.lists(".edges path", `() => 'edge'`, "edge,edge")
	b.click(".chosen .runs a")

	b.lists(".node:not([data-tone=idle], [data-tone=off])", `node => node.textContent + ' ' + node.dataset.tone`, "good good,bad bad,held ask")
	b.lists(".stage", `stage => stage.querySelectorAll('.node').length`, "2,2,98,98")
	b.lists(".edges path", `edge => edge.hasAttribute('data-partial')`, "false,false,false,true")
	// Each name is whole, on one line.
	b.holds(`[...document.querySelectorAll('.node span')].every(name => name.offsetHeight < 24)`)
	b.click("#node-bad")
	b.sees(".chosen", "Needed bylast")
	b.click(".chosen .runs a")
	b.sees(".heading", "Make bad")

	b.click("[data-choice=workers]")
	b.lists("[data-figure=pass_rate] :is(dt, dd)", `cell => cell.textContent || cell.firstChild.style.width`, "sh,50%,50%")
	b.lists("[data-figure=cost_per_pass_usd] dd:last-child", text, "–")
}
