package farm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"farm/brief"
	"farm/internal/proc"
	"farm/internal/text"
	"farm/internal/worker"
	"farm/mux"
	"farm/pairs"
)

// briefing is what the worker is told beside the brief.
func (r *Run) briefing() brief.Turn {
	return brief.Turn{
		ReportPath: filepath.Join(r.place, reportFile(r.Task)), RelativeReportPath: reportFile(r.Task),
		Protected: r.protected(), ReadOnly: r.ReadOnly, Extra: r.Widened, Decisions: r.Thread.decisions(),
	}
}

// turnFile is the file that this round's worker reads, relative to the root.
func (r *Run) turnFile() string {
	switch {
	case r.steered:
		return ownFile(r.Task, fmt.Sprintf("-message-%d.md", r.extraTurns))
	case r.round > 0:
		return ownFile(r.Task, fmt.Sprintf("-correction-%d.md", r.round))
	case r.Brief.Instructions(r.briefing()) != r.Brief.Text:
		return ownFile(r.Task, "-brief.full.md") // The brief itself may be the user's own file.
	}
	return briefFile(r.Task)
}

// keptTurnFile is the run's own copy of what a round's worker read.
func (r *Run) keptTurnFile(round int) string { return r.file(fmt.Sprintf("turn-%d.md", round)) }

func (r *Run) turn() worker.Turn {
	return worker.Turn{
		Worker: pairs.ForTurn(r.Workers, r.round, r.Rounds), Root: r.place, Dir: r.dir, Session: r.Session,
		Brief: filepath.Join(r.place, r.turnFile()), Report: filepath.Join(r.place, reportFile(r.Task)),
		Boundary: r.Brief.Boundary, Protected: r.protected(), ReadOnly: r.ReadOnly,
	}
}

// freshBytecode keeps Python from running a stale .pyc, which it does for a
// file that was rewritten at the same size within the same second.
const freshBytecode = "PYTHONDONTWRITEBYTECODE=1"

// env is the environment of workers and gates.
func (s *supervisor) env() []string {
	own := []string{freshBytecode, worker.HookVariable + "=" + worker.HookFile(s.dir), "PWD=" + s.place, proc.RunVariable + "=" + s.ID}
	return slices.Concat(s.baseEnv(), own, s.taskVariables())
}

func (r *Run) taskVariables() []string {
	return []string{
		"FARM_TASK=" + r.Task, "FARM_ROUND=" + strconv.Itoa(r.round),
		"FARM_BRIEF=" + filepath.Join(r.place, r.turnFile()), "FARM_REPORT=" + filepath.Join(r.place, reportFile(r.Task)),
	}
}

// layOutTurn writes the worker's file, and takes away any report that is older than this turn.
func (s *supervisor) layOutTurn() error {
	if s.steered { // The report of the turn before still holds.
		messages, err := os.ReadFile(s.keptMessageFile(s.extraTurns))
		return cmp.Or(err, writeOwnFile(s.place, s.turnFile(), string(messages)))
	}
	if s.round == 0 {
		if err := os.WriteFile(s.keptTurnFile(0), []byte(s.Brief.Instructions(s.briefing())), 0o600); err != nil {
			return err
		}
	}
	instructions, err := os.ReadFile(s.keptTurnFile(s.round))
	if err != nil {
		return err
	}
	if err := s.restoreBrief(s.record); err != nil {
		return err
	}
	if s.turnFile() != briefFile(s.Task) {
		if err := writeOwnFile(s.place, s.turnFile(), string(instructions)); err != nil {
			return err
		}
	}
	report := filepath.Join(s.place, reportFile(s.Task))
	if old, err := text.ReadFile(report, brief.MaxBytes); err == nil && s.round == 0 {
		if err := os.WriteFile(s.file("report-before.md"), []byte(old), 0o600); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(report), s.linkLog())
}

// restoreBrief puts the frozen brief back, or the next dispatch would read a
// worker's version of it. The edit may also be the user's, so it is kept.
func (r *Run) restoreBrief(record func(Event) error) error {
	path, kept := filepath.Join(r.place, briefFile(r.Task)), ownFile(r.Task, "-brief.edited.md")
	now, err := text.ReadFile(path, brief.MaxBytes)
	if now == r.Brief.Text || r.Coordinates {
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		if err := os.Rename(path, filepath.Join(r.place, kept)); err != nil {
			return err
		}
		if err := record(Event{Kind: Noted, Text: "the brief was edited during the run; the frozen one decides and is back, and the edit is in " + kept}); err != nil {
			return err
		}
	}
	return writeOwnFile(r.place, briefFile(r.Task), r.Brief.Text)
}

// handOver leaves the turn to the caller's own worker.
func (s *supervisor) handOver() (*Verdict, error) {
	if err := s.layOutTurn(); err != nil {
		return nil, err
	}
	reason := "waiting for the external worker"
	if s.round > 0 {
		reason = fmt.Sprintf("the gate is red; correction %d of %d waits for the external worker", s.round, s.Rounds)
	}
	v := s.newVerdict(Running, reason)
	if s.inCopy() {
		v.Worktree = s.place
	}
	v.Prompt, v.Next = brief.Prompt(filepath.Join(s.place, s.turnFile())), s.command("gate")
	return v, nil
}

// runTurn runs the worker once. It returns an ending unless the worker ended its turn in good order.
func (s *supervisor) runTurn(ctx context.Context) error {
	if err := cmp.Or(context.Cause(ctx), s.checkBudget()); err != nil {
		return err
	}
	if err := s.layOutTurn(); err != nil {
		return err
	}
	turn := s.turn()
	name := turn.Worker.String()
	if err := s.record(Event{Kind: TurnStarted, Worker: name, Text: fmt.Sprintf("turn %d: %s", s.round+1, name)}); err != nil {
		return err
	}
	result, cause := s.callWorker(ctx, turn)
	if result.Model != "" {
		name = turn.Worker.CLI + ":" + result.Model
		// claude takes aliases, such as "haiku".
		if asked := turn.Worker.Model; asked != "" && !worker.SameModel(asked, result.Model) && (turn.Worker.CLI != "claude" || !strings.Contains(result.Model, asked)) {
			s.tell(Noted, "asked for the model %s, and %s answered", asked, result.Model)
		}
	}
	if cause == nil && result.Failure != "" {
		cause = ending{WorkerError, fmt.Sprintf("worker %s failed: %s", name, result.Failure)}
	}
	return cmp.Or(s.record(Event{Kind: TurnEnded, Worker: name, Failed: cause != nil}), cause)
}

func (s *supervisor) callWorker(ctx context.Context, turn worker.Turn) (worker.Result, error) {
	s.lastScreen = ""
	s.listening.Store(len(turn.Worker.Config.Command) == 0)
	defer func() {
		if s.listening.Store(false); s.typed.Swap(false) {
			s.tell(Noted, "a person typed into the worker's terminal")
		}
	}()
	if agent, ok := worker.AgentFor(turn.Worker, s.Mux == mux.Herdr); ok {
		return s.callAgent(ctx, agent, turn)
	}
	if err := s.closeAgentPane(); err != nil {
		return worker.Result{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, s.timedOut())
	defer cancel()
	return s.callProgram(ctx, worker.For(turn.Worker), turn)
}

func (s *supervisor) timedOut() error {
	return ending{WorkerError, fmt.Sprintf("the worker's turn timed out after %s", s.Timeout)}
}

func (s *supervisor) output() worker.Output {
	return worker.Output{Masker: s.masker, Screen: s.terminal, Log: s.log.Add, Print: s.print, Spent: s.spend}
}

const leftoversNote = "the worker left processes running, which were ended before the gate"

// callProgram runs a worker on the run's terminal until it exits or ctx ends.
func (s *supervisor) callProgram(ctx context.Context, driver worker.Driver, turn worker.Turn) (worker.Result, error) {
	reader, err := driver.Begin(turn, s.output())
	if err != nil {
		return worker.Result{}, err
	}
	argv := driver.Argv(turn)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.place, s.env()
	exit, err := s.terminal.Run(ctx, s.family, cmd, reader)
	if err != nil {
		return worker.Result{Failure: err.Error()}, nil //nolint:nilerr // It is the worker that failed.
	}
	if exit.Leftovers > 0 {
		s.tell(Noted, leftoversNote)
	}
	result := reader.End(exit.Code)
	if exit.Cancelled {
		return result, context.Cause(ctx)
	}
	return result, nil
}

// spend records one call to the model as it happens, so that a crash loses no cost.
func (s *supervisor) spend(usage worker.Usage) {
	if err := cmp.Or(s.record(Event{Kind: Spent, Usage: &usage}), s.checkBudget()); err != nil {
		s.end(err)
	}
}

func (s *supervisor) checkBudget() error {
	switch {
	case s.BudgetUSD == 0:
	case s.usage.Unpriced:
		return ending{Stopped, "the worker does not say what it costs, so the budget cannot be kept"}
	case s.usage.USD > s.BudgetUSD:
		return ending{Stopped, fmt.Sprintf("the budget is spent: $%.4g of $%.4g", s.usage.USD, s.BudgetUSD)}
	}
	return nil
}

// correct writes the correction that the next turn reads.
func (s *supervisor) correct(judged judgment) error {
	return s.writeCorrection(s.record, brief.Failure{
		Changed: judged.Changes.Stored().Paths(), Paths: judged.reverted,
		Command: s.Brief.Accept, ExitCode: s.lastGate.ExitCode, Output: s.lastGate.Output, Cause: judged.cause,
	})
}

func (r *Run) writeCorrection(record func(Event) error, failure brief.Failure) error {
	failure.Round, failure.Rounds = r.round+1, r.Rounds
	if err := os.WriteFile(r.keptTurnFile(failure.Round), []byte(r.Brief.Correction(r.briefing(), failure)), 0o600); err != nil {
		return err
	}
	return record(Event{Kind: Corrected, Round: failure.Round, Text: fmt.Sprintf("correction %d of %d", failure.Round, r.Rounds)})
}
