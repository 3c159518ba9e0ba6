package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"farm/internal/scripted"
)

func TestFleet(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	startServer(t, address)
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T, string){
		"same tree as a local run": sameTreeAsALocalRun,
		"late result":              lateResult,
		"watch and stop":           watchAndStop,
		"corrections":              corrections,
		"budget":                   budget,
		"going on at home":         goingOnAtHome,
		"what leaves":              whatLeaves,
		"lying machine":            lyingMachine,
		"results refused":          resultsRefused,
		"refusals":                 refusals,
		"last machine leaves":      lastMachineLeaves,
		"TLS and key":              tlsAndKey,
	} {
		// They mostly wait for heartbeats, so t.Parallel's one test for each core would be too few.
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, address) }) })
	}
	running.Wait()
}

// oneTask is a plan, and honestWork what passes it. That appends, so work that lands twice shows.
const (
	oneTask    = "[[task]]\nname = 'fix'\ngoal = 'Fix it'\nallow = ['src/**']\naccept = 'grep -q fixed src/f'\n"
	oneFile    = "mkdir src; echo broken > src/f"
	honestWork = "echo fixed on $MACHINE >> src/f\n"
	runPlan    = "run $LAB/plan.toml --fleet"
	// quickDeath is as short as a loaded machine allows. Should a live one be taken for dead, its task is only run again.
	quickDeath = "heartbeat_timeout = '8s'"
)

func sameTreeAsALocalRun(t *testing.T, address string) {
	l := newLab(t, address, "mkdir log; echo old > log/api; for i in $(seq 10 38); do mkdir -p svc/$i; echo old > svc/$i/f; done", `
case $FARM_TASK in
api) echo new >> log/api ;;
move-15) [ $MACHINE = local ] || [ -e $LAB/killed ] || hold; echo new >> svc/15/f ;;
move-25) [ $MACHINE = local ] || hold; echo new >> svc/25/f ;;
*) echo new >> svc/${FARM_TASK#move-}/f; cp log/api svc/${FARM_TASK#move-}/api ;;
esac`)
	l.settings = quickDeath
	l.write("plan.toml", `
accept = "grep -q new log/api || ! grep -rq new svc"
[[task]]
name = "api"
goal = "Add the new logger"
allow = ["log/**"]
accept = "grep -q new log/api"
[[task]]
name = "move-{name}"
each = ["svc/*"]
needs = ["api"]
goal = "Move {item}"
allow = ["{item}/**"]
accept = "grep -q new {item}/f && grep -q new log/api"
`)
	l.exits(0, "local", "git clone -q . $LAB/local; farm -C $LAB/local run $LAB/plan.toml")

	machines := map[string]process{}
	for _, name := range []string{"m1", "m2", "m3"} {
		machines[name] = l.machine(name, "-j", "2")
	}
	l.farm(5, runPlan+" --detach")
	victim := l.awaitHeld("move-15")
	l.write("killed", "")
	machines[victim].kill()
	l.awaitWorkerGone("move-15", victim)
	await(t, "the plan to report the retry", func() bool {
		return strings.Contains(l.read("project/.farm/plan.log"), "move-15: retry 1")
	})
	l.awaitHeld("move-25")
	l.killSupervisor("plan")
	l.farm(4, "wait plan").has("outcome", "interrupted")
	l.write("go", "")

	const tree = "git add -A; git write-tree"
	l.farm(0, runPlan).has("counts", `^{"passed":30}$`, "landed", "true", "notes", "move-15: retry 1, on m.: machine "+victim+" stopped answering")
	if fleet, local := l.sh(tree), l.sh("cd $LAB/local; "+tree); fleet != local {
		t.Fatalf("the trees differ:\n%s", l.sh("diff -r -x .git -x .farm . $LAB/local || true"))
	}
	if l.farm(0, "wait move-15").has("machine", "^m.$").get("machine") == victim {
		t.Fatal("the verdict names the dead machine")
	}
	l.farm(0, "stats --by machine").has("groups.#.name", `^\[("m.",?){2,3}\]$`)
	l.farm(0, "stats").has("groups.0.name", "^sh$", "groups.0.passed", "^30$")
	l.checkNoRefs()
}

// lateResult holds a machine up in the middle of its push, until another has done the task.
func lateResult(t *testing.T, address string) {
	l := newLab(t, address, oneFile, honestWork)
	l.settings = quickDeath
	l.write("plan.toml", oneTask)
	l.write("remote.git/hooks/pre-receive", `#!/bin/bash
read -r old new ref
if [[ $MACHINE = slow && $ref = *-result-* && $new != 0000000* ]]; then
  echo $ref > $LAB/pushing; until [ -e $LAB/go ]; do sleep 0.1; done
fi`)
	slow := l.machine("slow", "-j", "1")
	l.farm(5, runPlan+" --detach")
	await(t, "the push", func() bool { return l.read("pushing") != "" })
	check(t, slow.Process.Signal(syscall.SIGSTOP))
	l.machine("quick")
	await(t, "the plan", func() bool { return l.farm(0, "status plan").get("tasks.0.state") == "passed" })

	l.write("go", "")
	check(t, slow.Process.Signal(syscall.SIGCONT))
	await(t, "the late result", func() bool { return strings.Contains(slow.log(), "too late") })
	match(t, l.read("project/src/f"), "^broken\nfixed on quick\n$")
	l.checkNoRefs()
}

func watchAndStop(t *testing.T, address string) {
	l := newLab(t, address, oneFile, `echo "thinking with $MY_API_KEY"; echo begun >> src/f; hold; `+honestWork)
	l.write("plan.toml", oneTask)
	l.env = []string{"MY_API_KEY=only-on-the-machine"}
	l.machine("m1")
	l.env = nil
	l.farm(5, runPlan+" --detach")
	l.awaitHeld("fix")
	match(t, l.sh("farm status"), `fix +running +alive +0 +sh on m1`)
	await(t, "the worker's output", func() bool { return strings.Contains(l.sh("farm peek fix"), "thinking with [masked]") })
	l.farm(0, "peek fix").has("machine", "^m1$", "text", "on machine m1")
	l.farm(2, "send fix hello").has("error", "messages do not travel")

	// A stop ends the worker over there, and brings its work home.
	l.farm(0, "stop plan")
	l.awaitWorkerGone("fix", "m1")
	l.farm(4, "wait fix").has("outcome", "stopped", "machine", "m1", "changed", "src/f")
	l.checkNoRefs()

	// So it does when no supervisor is left here.
	crash := func() {
		l.sh("rm $LAB/held-*")
		l.farm(5, "resume plan --detach")
		l.awaitHeld("fix")
		l.killSupervisor("plan")
		l.killSupervisor("fix")
		l.farm(4, "wait plan")
		l.farm(4, "wait fix").has("outcome", "interrupted")
	}
	crash()
	l.farm(0, "stop plan")
	l.awaitWorkerGone("fix", "m1")
	l.checkNoRefs()

	// Without a stop, the machine works on, and its result waits.
	crash()
	l.write("go", "")
	l.farm(0, runPlan)
	match(t, l.read("project/src/f"), "^broken\n(begun\n){3}fixed on m1\n$")
	match(t, l.read("ran"), "^(fix m1\n){3}$")
	l.checkNoRefs()
}

// corrections has one of each kind: the machine's own, a holdout's, and the merger's.
func corrections(t *testing.T, address string) {
	l := newLab(t, address, "mkdir a b c d; touch {a,b,c,d}/f", `
cp $FARM_BRIEF $LAB/$FARM_TASK-$FARM_ROUND
case $FARM_TASK-$FARM_ROUND in
own-0) echo stray > stray ;;
own-1) echo done > a/f ;;
own-2) echo whole >> a/f; echo "Status: done. Mind the gap." > $FARM_REPORT ;;
merged-0) echo done clash > b/f ;;
merged-1) echo done > b/f ;;
hopeless-*) echo $FARM_ROUND > c/f ;;
scout-0) echo "Nothing to see." > $FARM_REPORT ;;
esac`)
	l.write("plan.toml", `
accept = "test ! -s b/f || test $(cat b/f | wc -w) = 1"
[[task]]
name = "own"
goal = "Edit `+l.path("project/a/f")+`"
allow = ["a/**"]
accept = "grep -q done `+l.path("project/a/f")+`"
holdout = "grep -q whole a/f # in-no-payload"
[[task]]
name = "merged"
needs = ["own"]
goal = "Edit b"
allow = ["b/**"]
accept = "grep -q done b/f"
[[task]]
name = "hopeless"
goal = "Edit c"
allow = ["c/**"]
accept = "grep -q 2 c/f"
rounds = 1
[[task]]
name = "scout"
goal = "Look"
accept = "test -d d"
read_only = true
`)
	l.machine("m1")
	l.farm(1, runPlan).has("counts", `^{"failed":1,"passed":3}$`, "next", " --fleet$")
	l.farm(0, "wait own").has("corrections", "^2$", "holdout.exit_code", "^0$", "gate.baseline", "red", "report", "own-report.md")
	l.farm(0, "wait merged").has("corrections", "^1$")
	l.farm(0, "wait scout").has("summary", "Nothing to see")
	l.farm(1, "wait hopeless").has("reason", "exited 1, after correction 1 of 1", "machine", "m1")
	match(t, l.read("own-0"), `Edit \./a/f`)
	match(t, l.read("merged-0"), "Mind the gap")
	match(t, l.read("merged-1"), "wc -w")
	match(t, l.sh("cat a/f b/f c/f; git status --short"), "^done\nwhole\ndone\n M a/f\n M b/f\n$")
	if strings.Contains(l.everythingSent(), "in-no-payload") {
		t.Fatal("the holdout has travelled")
	}

	// One task goes on by itself, and a check of it runs here.
	l.farm(0, "resume hopeless --rounds 1").has("corrections", "^2$")
	l.farm(0, "gate hopeless")
	l.farm(0, runPlan).has("counts", `^{"passed":4}$`)
	match(t, l.sh("cat a/f b/f c/f"), "^done\nwhole\ndone\n2\n$")
	l.checkNoRefs()
}

// budget has farm's own agent as the worker, with a key that only the machine knows.
func budget(t *testing.T, address string) {
	model := scripted.NewServer(scripted.Script{{{Tool: "bash", Args: map[string]string{"command": "echo fixed >> src/f"}}}})
	endpoint := httptest.NewServer(model)
	t.Cleanup(endpoint.Close)
	l := newLab(t, address, oneFile, "")
	l.write("plan.toml", oneTask+"worker = 'builtin:cheap'")
	l.settings = fmt.Sprintf("[workers.builtin]\nbase_url = %q\napi_key_env = 'MODEL_KEY'\nprices = { cheap = { input = 1, output = 1 } }", endpoint.URL)
	l.env = []string{"MODEL_KEY=key-of-the-machine"}
	l.machine("m1")
	l.settings, l.env = "", nil

	l.farm(4, runPlan+" --budget 0.000001").has("counts", `^{"stopped":1}$`)
	first := l.farm(4, "wait fix").has("usage.cost_usd", "[1-9]")
	result := l.farm(0, runPlan+" --budget 1")
	total := l.farm(0, "wait fix").has("worker", "builtin:cheap").get("usage")
	if result.get("usage") != total || gjson.Get(total, "input_tokens").Int() <= gjson.Get(first.json, "usage.input_tokens").Int() {
		t.Fatalf("the first trip took %s, both %s, and the plan %s", first.get("usage"), total, result.get("usage"))
	}
	match(t, model.Requests()[0].Authorization, "key-of-the-machine")
}

// goingOnAtHome finishes a plan without the fleet, from the work that has come back.
func goingOnAtHome(t *testing.T, address string) {
	l := newLab(t, address, oneFile, `echo begun on $MACHINE >> src/f; [ $MACHINE = user ] || exit 1; `+honestWork)
	l.write("plan.toml", oneTask)
	l.machine("m1")
	l.farm(4, runPlan).has("tasks.0.reason", "worker sh failed")
	l.settings = workerConfig
	l.farm(0, "run $LAB/plan.toml")
	l.farm(0, "wait fix").has("machine", "^$")
	match(t, l.read("project/src/f"), "^broken\nbegun on m1\nbegun on user\nfixed on user\n$")
}

func TestServerRestarts(t *testing.T) {
	t.Parallel()
	l := newLab(t, freeAddress(t), oneFile, "hold; "+honestWork)
	l.settings = "heartbeat_timeout = '5m'"
	l.write("plan.toml", oneTask)
	server := startServer(t, l.address, "--db-filename", l.path("temporal.db"))
	l.machine("m1")
	l.farm(5, runPlan+" --detach")
	l.awaitHeld("fix")

	// With its database, the attempt goes on, also after a stop that could not reach it.
	server.kill()
	await(t, "word of the outage", func() bool { return strings.Contains(l.farm(0, "status fix").get("tasks.0.reason"), "Temporal server") })
	l.farm(0, "stop plan")
	l.farm(4, "wait fix").has("reason", "may still be at work on the fleet")
	server = startServer(t, l.address, "--db-filename", l.path("temporal.db"))
	l.machine("m2") // m1 may take a while to find the server again.
	l.farm(5, runPlan+" --detach")
	l.awaitHeld("fix")
	match(t, l.read("ran"), "^fix m1\n$")

	// Without it, the task is sent again.
	server.kill()
	startServer(t, l.address)
	await(t, "another attempt", func() bool { return strings.Count(l.read("ran"), "fix") == 2 })
	l.write("go", "")
	l.farm(0, "wait plan")
	match(t, l.read("project/src/f"), "^broken\nfixed on m.\n$")
	l.checkNoRefs()
}
