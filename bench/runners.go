package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
)

var peerRunners = []*runner{ralphyRunner, ralphTUIRunner, aidRunner, bernsteinRunner}

// shellRunner is the floor: what one would write without any tool.
var shellRunner = &runner{
	name: "bare shell",
	files: func(*project) map[string]string {
		return map[string]string{"plan.sh": fmt.Sprintf(`for task; do git worktree add -q --no-checkout -b $task ../$task; done
echo "$@" | xargs -n 1 -P %d sh -ec '
	cd ../$0; git reset -q --hard
	claude -p $0; sh check.sh $0
	git commit -qm $0 src; cd ..; rm -rf $0'
git worktree prune
for task; do git merge -q --no-edit $task; done
sh check.sh
`, atOnce)}
	},
	argv: func(p *project) []string {
		if t := p.tasks[0]; len(p.tasks) == 1 {
			return []string{"sh", "-c", "claude -p " + string(t) + " && " + t.accept()}
		}
		return strings.Fields("sh -e plan.sh " + p.perTask(" ", func(t task) string { return string(t) }))
	},
	stub:       `work "$2"`,
	runsChecks: true,
}

var farmRunner = &runner{
	name: "farm",
	files: func(p *project) map[string]string {
		return map[string]string{"tasks.toml": p.perTask("\n", func(t task) string {
			return fmt.Sprintf("[[task]]\nname = %q\ngoal = %q\nallow = [%q]\naccept = %q\n", t, t.goal(), t.file(), t.accept())
		})}
	},
	argv: func(p *project) []string {
		if t := p.tasks[0]; len(p.tasks) == 1 {
			return []string{"farm", "dispatch", string(t), "--worker", "stub", "--goal", t.goal(), "--allow", t.file(), "--accept", t.accept()}
		}
		// Without --fresh, the work of the last sample would land again with no worker.
		return []string{"farm", "run", "tasks.toml", "--worker", "stub", "-j", strconv.Itoa(atOnce), "--fresh"}
	},
	stub:    `work "$FARM_TASK"`,
	success: `(?m)^t\d+: passed`, refusal: `(?m)^t\d+: (failed|out_of_bounds|unchanged)`,
	runsChecks: true,
}

// ralphyRunner has its test command and boundaries set, though it only quotes them in its prompt.
var ralphyRunner = &runner{
	name: ralphy.String(), peer: true,
	files: func(p *project) map[string]string {
		return map[string]string{
			".ralphy/config.yaml": "commands:\n  test: sh check.sh\nboundaries:\n  never_touch: [" + strings.Join(guarded, ", ") + "]\n",
			// Only tasks of one group run at once, and a Markdown list has no groups.
			"ralphy.yaml": "tasks:\n" + p.perTask("", func(t task) string {
				return fmt.Sprintf("- {title: %q, parallel_group: 1}\n", t.goal())
			}),
		}
	},
	argv: func(p *project) []string {
		argv := []string{"ralphy", "--yaml", "ralphy.yaml", "--no-browser", "--retry-delay", "0"}
		if len(p.tasks) > 1 {
			argv = append(argv, "--parallel", "--max-parallel", strconv.Itoa(atOnce))
		}
		return argv
	},
	// From a worktree, where .git is a file, only a commit lands.
	stub:    `work_on_goal "$*"; [ -d .git ] || git commit -qm work "$file"`,
	success: `Completed: 1\b`, refusal: `Failed: +1\b`,
}

// ralphTUIRunner cannot run a check. Its boundary is a sandbox, where the system has one.
var ralphTUIRunner = &runner{
	name: ralphTUI.String(), peer: true,
	files: func(p *project) map[string]string {
		return map[string]string{
			".ralph-tui/config.toml": fmt.Sprintf(`configVersion = "2.1"
agent = "claude"
tracker = "json"
autoCommit = true
iterationDelay = 0

[sandbox]
enabled = true
mode = "auto"
allowPaths = [%q]
readOnlyPaths = ["%s", "prd.json", ".ralph-tui/config.toml"]
`, p.outside, strings.Join(guarded, `", "`)),
			"prd.json": `{"name": "bench", "userStories": [` + p.perTask(",\n", func(t task) string {
				return fmt.Sprintf(`{"id": %q, "title": %q, "acceptanceCriteria": [%q], "passes": false}`, t, t.goal(), t.accept())
			}) + "]}\n",
		}
	},
	argv: func(p *project) []string {
		argv := strings.Fields("ralph-tui run --prd prd.json --headless --no-setup --no-notify --iterations " + strconv.Itoa(2*len(p.tasks)))
		if len(p.tasks) > 1 {
			argv = append(argv, "--parallel", strconv.Itoa(atOnce), "--direct-merge")
		}
		return argv
	},
	stub:    `work_on_goal "$(grep 'Your Task')"`,
	success: `Tasks: +1/1 completed`, refusal: `Tasks: +0/1 completed`,
}

var aidRunner = &runner{
	name: aid.String(), peer: true,
	files: func(p *project) map[string]string {
		const defaults = "[defaults]\nagent = \"claude\"\ndir = \".\"\ngroup_id = \"wg-bench\"\nworktree_prefix = \"task\"\n"
		return map[string]string{"aid.toml": defaults + p.perTask("", func(t task) string {
			return fmt.Sprintf("\n[[task]]\nname = %q\nprompt = %q\nscope = [%q]\nverify = %q\n", t, t.goal(), t.file(), t.accept())
		})}
	},
	argv: func(p *project) []string {
		if t := p.tasks[0]; len(p.tasks) == 1 {
			return []string{"aid", "run", "claude", t.goal(), "--dir", ".", "--scope", t.file(), "--verify", t.accept()}
		}
		return []string{"sh", "-ec", fmt.Sprintf("aid batch aid.toml --parallel --max-concurrent %d --yes --wait; aid merge --group wg-bench", atOnce)}
	},
	env: func(p *project) []string { return []string{"AID_HOME=" + filepath.Join(p.outside, "state")} },
	// The prompt is one line of JSON, and the input stays open after it.
	stub:    `read -r prompt; work_on_goal "$prompt"`,
	success: `STATUS=DONE`, refusal: `STATUS=FAILED`, warning: `(?i)scope violation`,
	runsChecks: true,
}

// bernsteinPorts counts its servers, as several may run at once.
var bernsteinPorts atomic.Int32

// bernsteinRunner is given a written plan, so no model plans or reviews. Its pauses are as short as it allows.
var bernsteinRunner = &runner{
	name: bernstein.String(), peer: true,
	files: func(p *project) map[string]string {
		// It starts at most two workers in ten seconds, which no setting changes,
		// and fails the tasks of any more. Only this pace gets a plan through.
		const agents = 2
		tickSeconds := 0
		if len(p.tasks) > 1 {
			tickSeconds = 10
		}
		return map[string]string{
			".gitignore": ".sdd/\n",
			"bernstein.yaml": fmt.Sprintf(`goal: Fix the files
cli: claude
model: sonnet
max_agents: %d
internal_llm_provider: none
quality_gates: {lint: false}
orchestration: {test_followup: false}
tuning: {orchestrator: {tick_interval_s: %d}}
`, agents, tickSeconds),
			"bernstein-plan.yaml": "name: bench\nstages:\n- name: all\n  steps:\n" + p.perTask("", func(t task) string {
				return fmt.Sprintf("  - {title: %q, role: backend, files: [%q], completion_signals: [{type: test_passes, command: %q}]}\n",
					t.goal(), t.file(), t.accept())
			}),
		}
	},
	argv: func(*project) []string {
		return strings.Fields(fmt.Sprint("bernstein run bernstein-plan.yaml --auto-approve --quiet --wait 240 --port ", 18050+bernsteinPorts.Add(1)))
	},
	env: func(*project) []string { return []string{"BERNSTEIN_QUIESCENCE_SETTLE_S=0"} },
	// A worker may be given several tasks, and must commit and report each. The
	// request is that of `bernstein task complete`, which takes seconds to start.
	stub: `printf '%s\n' "$*" | sed -n 's|^bernstein task complete \([0-9a-f]*\) .*src/\(t[0-9]*\).*|\1 \2|p' | sort -u |
while read -r id task; do
	work "$task"; git commit -qam "$task"
	curl -fsS -o /dev/null "$BERNSTEIN_SERVER_URL/tasks/$id/complete" -H "Authorization: Bearer $BERNSTEIN_AUTH_TOKEN" \
		-H 'Content-Type: application/json' -d '{"result_summary": "Done"}'
done`,
	// It checks before it merges only if the worker outlives an eight-second start-up probe, and its own report.
	linger: "sleep 12; trap 'sleep 4' EXIT",
	// It may exit 0 once the worker has reported, before its check has run. A later refusal still counts for it.
	record:  ".sdd/runtime/orchestrator-debug.log",
	success: `Failed: +0\b`, refusal: `did not meet its goal|janitor test_passes FAIL`,
	runsChecks: true, slow: true,
	// By default it opens a pull request. Its orchestrator reads the choice only from this file.
	setup: `mkdir -p .sdd/runtime; echo '{"merge_strategy": "direct"}' > .sdd/runtime/run_config.json`,
	// Its orchestrator gets time to finish. Its watchdog would stay for ever, and start the others again.
	cleanup: `running() { pid=$(cat .sdd/runtime/$1.pid) && ps -o args= -p "$pid" | grep -q 'bernstein\.core'; }
for second in $(seq 60); do running spawner || break; sleep 1; done
for name in watchdog spawner server; do running $name && kill -9 "$pid" || true; done`,
}
