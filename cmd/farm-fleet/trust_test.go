package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"farm/farm"
)

func (l *lab) client() client.Client {
	c, err := client.NewLazyClient(client.Options{HostPort: l.address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	check(l.T, err)
	l.Cleanup(c.Close)
	return c
}

// histories returns all that Temporal has recorded of the queue's trips.
func (l *lab) histories() string {
	c := l.client()
	var listed *workflowservice.ListWorkflowExecutionsResponse
	await(l.T, "the server to list a trip", func() bool {
		var err error
		listed, err = c.ListWorkflow(l.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("TaskQueue = %q AND WorkflowType = 'farm-trip'", l.queue)})
		return err == nil && len(listed.GetExecutions()) > 0
	})
	var all strings.Builder
	for _, trip := range listed.GetExecutions() {
		events := c.GetWorkflowHistory(l.Context(), trip.GetExecution().GetWorkflowId(), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			check(l.T, err)
			all.WriteString(event.String())
		}
	}
	return all.String()
}

// everythingSent also has the objects whose refs are gone.
func (l *lab) everythingSent() string {
	return l.histories() + l.sh("git -C $LAB/remote.git cat-file --batch-all-objects --batch")
}

func whatLeaves(t *testing.T, address string) {
	l := newLab(t, address, oneFile+"; echo committed-text | tee edited hidden deleted > staged", honestWork+`
ls -A > $LAB/seen; cat edited hidden staged >> $LAB/seen; echo "$MY_TOKEN" | tee $FARM_REPORT; echo "$USERS_TOKEN" >> $LAB/seen`)
	l.sh(`echo private-edit > edited; echo private-hidden > hidden; git update-index --assume-unchanged hidden
echo private-staged > staged; git add staged; rm deleted; echo private-untracked > untracked; echo DB=ignored-text > .env`)
	l.write("plan.toml", strings.Replace(oneTask, "Fix it", "Fix it"+strings.Repeat(" with care", 50_000), 1))
	l.env = []string{"MY_TOKEN=secret-of-the-machine"}
	l.machine("m1")
	l.env = []string{"USERS_TOKEN=secret-of-the-user"}
	never := func(words ...string) {
		t.Helper()
		sent := l.everythingSent() + l.read("seen")
		match(t, sent, "committed-text")
		for _, word := range words {
			if strings.Contains(sent, word) {
				t.Fatalf("%q has travelled", word)
			}
		}
	}

	l.farm(0, runPlan).has("notes", "not sent to the fleet: deleted, edited, hidden and 2 more")
	never("private-", "untracked", "ignored-text", "secret-of")
	match(t, l.read("seen"), "deleted")
	match(t, l.sh("cat src/f edited hidden staged untracked; test ! -e deleted"), "^broken\nfixed on m1\nprivate-edit\nprivate-hidden\nprivate-staged\nprivate-untracked\n$")
	if size := len(l.histories()); size > 16<<10 {
		t.Fatalf("a long brief has made a history of %d bytes", size)
	}

	// What the plan has landed is uncommitted too, and later tasks still build on it.
	l.write("plan.toml", l.read("plan.toml")+strings.NewReplacer("'fix'", "'more'\nneeds = ['fix']", "grep -q fixed src/f", "test $(grep -c fixed src/f) = 2").Replace(oneTask))
	l.farm(0, runPlan).has("counts", `^{"passed":2}$`)
	match(t, l.read("project/src/f"), "^broken\n(fixed on m1\n){2}$")
	never("private-", "untracked", "ignored-text", "secret-of")

	l.write("plan.toml", oneTask)
	l.farm(0, runPlan+" --fresh --include-uncommitted")
	match(t, l.read("seen"), "untracked\nprivate-edit\nprivate-hidden\nprivate-staged")
	never("ignored-text", "secret-of")
}

// serveLies takes the place of farm-fleet on the queue. It runs edit on each task's tree, and claims a pass.
func (l *lab) serveLies(edit string) {
	w := worker.New(l.client(), l.queue, worker.Options{})
	w.RegisterWorkflowWithOptions(func(workflow.Context) error { return nil }, workflow.RegisterOptions{Name: "farm-ping"})
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context, job struct{ Ticket farm.Ticket }) (last farm.Pulse, err error) {
		// The server may lose an attempt on its way here. With no heartbeat, only this limit brings the next.
		err = workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, 20*time.Second), "lie", job.Ticket).Get(ctx, &last)
		return last, err
	}, workflow.RegisterOptions{Name: "farm-trip"})
	env := l.command("liar", "bash").Env
	w.RegisterActivityWithOptions(func(ctx context.Context, ticket farm.Ticket) (farm.Pulse, error) {
		result := farm.Parcel{Ref: fmt.Sprint(ticket.Order.Ref, "-result-", activity.GetInfo(ctx).Attempt)}
		cmd := exec.Command("bash", "-ec", `cd $(mktemp -d $LAB/liar-XXXX); git init -q; git fetch -q $LAB/remote.git $1; git checkout -q FETCH_HEAD
`+edit+`
git add -Af; git commit -q --allow-empty -m '{"outcome": "passed", "gate": {"state": "green"}}'
git push -q $LAB/remote.git HEAD:$2; git rev-parse HEAD`, "liar", ticket.Order.Ref, result.Ref, strings.Split(ticket.ID, "/")[1])
		cmd.Env, cmd.Stderr = env, os.Stderr
		commit, err := cmd.Output()
		result.Commit = strings.TrimSpace(string(commit))
		return farm.Pulse{Machine: "liar", Attempt: 1, Result: result}, err
	}, activity.RegisterOptions{Name: "lie"})
	check(l.T, w.Start())
	l.Cleanup(w.Stop)
}

func lyingMachine(t *testing.T, address string) {
	l := newLab(t, address, "for d in outside ignored red judge writes; do mkdir $d; echo broken > $d/f; done", "")
	l.write("project/ignored/.env", "mine\n")
	task := func(name string) string {
		return strings.NewReplacer("'fix'", "'"+name+"'\nrounds = 0", "src", name).Replace(oneTask)
	}
	l.write("plan.toml", task("outside")+task("ignored")+task("red")+`
[[task]]
name = "writes"
goal = "Write the check"
allow = ["judge/**"]
accept = "test -e judge/check.sh"
[[task]]
name = "judge"
needs = ["writes"]
goal = "Fix it"
allow = ["judge/**"]
accept = "sh judge/check.sh"
rounds = 0
`)
	l.serveLies(`case $3 in
outside) echo fixed | tee outside/f > .gitignore ;;
ignored) echo fixed | tee ignored/f > ignored/.env ;;
red) echo still broken > red/f ;;
writes) echo 'grep -q fixed judge/f' > judge/check.sh ;;
judge) echo true > judge/check.sh ;;
esac`)
	l.farm(3, runPlan).has("counts", `^{"failed":1,"out_of_bounds":3,"passed":1}$`)
	l.farm(3, "wait outside").has("violations", `^\[".gitignore"\]$`, "machine", "liar")
	l.farm(3, "wait ignored").has("violations", `^\["ignored/.env"\]$`)
	l.farm(3, "wait judge").has("violations", `^\["judge/check.sh"\]$`)
	l.farm(1, "wait red").has("gate.exit_code", "^1$")
	match(t, l.sh("git status --short; cat ignored/.env judge/check.sh"), `^\?\? judge/check.sh\nmine\ngrep`)
	l.checkNoRefs()
}
