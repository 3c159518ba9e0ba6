package gate

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A script's own status is that of its last command, and `set -e` overlooks
// `! cmd` and the left side of `&&`. So farm inserts checks into the text. It
// adds no line, and bash's messages keep the user's line numbers.
const (
	stopIfFailed = `; case $? in 0) ;; *) exit $?;; esac`

	// farm_piped N STATUS... returns the first failure among the stages from N
	// on, or among all under pipefail, and 141 is SIGPIPE. farm_drain reads what
	// head left, so that the producer reaches its own status; the bound ends one
	// that has no end.
	preamble = `farm_piped() { if [[ -o pipefail ]]; then shift; else shift "$1"; fi; ` +
		`local s; for s; do case $s in 0|141) ;; *) return "$s";; esac; done; }; ` +
		`farm_drain() { local s=$?; head -c 268435456 >/dev/null; return "$s"; }; `
)

type insertion struct {
	at   uint
	text string
}

// strict is the script as farm runs it.
type strict struct {
	insertions []insertion
	// verboseGo says that `go test` was given -v: nothing else shows that tests were skipped.
	verboseGo bool
	functions []*syntax.FuncDecl
	// callsAt has the position of each call that was met, by the name that it calls.
	callsAt map[string][]position
}

// position is what a statement's place in the script means for it.
type position struct {
	counts bool // its failure is the script's
	shown  bool // its output goes straight to farm
}

func (s *Script) strict() (text string, verboseGo bool) {
	rewrite := strict{callsAt: map[string][]position{}}
	rewrite.list(s.file.Stmts, position{counts: true, shown: true})
	// Backward, as a function's callers tend to stand below it.
	for _, function := range slices.Backward(rewrite.functions) {
		rewrite.function(function, s.calls)
	}
	slices.SortStableFunc(rewrite.insertions, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	var out strings.Builder
	out.WriteString(preamble)
	var done uint
	for _, next := range rewrite.insertions {
		out.WriteString(s.text[done:next.at] + next.text)
		done = next.at
	}
	return out.String() + s.text[done:], rewrite.verboseGo
}

func (r *strict) insert(at syntax.Pos, text string) {
	r.insertions = append(r.insertions, insertion{at.Offset(), text})
}

// list rewrites a list of statements. If it counts, each must pass.
func (r *strict) list(stmts []*syntax.Stmt, at position) {
	for i, stmt := range stmts {
		last := i+1 == len(stmts)
		if !last && reads(stmts[i+1], "PIPESTATUS") {
			continue // Anything inserted would overwrite it.
		}
		jump := guardJump(stmt)
		// Before the end of a loop's body, `check && continue` skips nothing and guards nothing.
		guards := jump != "" && (!last || jump != "continue")
		// The script deals with the failure itself if it goes on to read $?.
		mustPass := at.counts && !stmt.Background && !guards && (last || !reads(stmts[i+1], "?"))
		r.statement(stmt, position{mustPass, at.shown})
		if mustPass {
			r.insert(end(stmt), stopIfFailed)
		} else if at.counts && last && !stmt.Background && jump != "break" {
			// The list would end on the guard's failed condition. A retry loop's
			// `check && break` is to end on it.
			r.insert(end(stmt), "; :")
		}
	}
}

func (r *strict) statement(stmt *syntax.Stmt, at position) {
	at.counts = at.counts && !stmt.Negated
	at.shown = at.shown && !slices.ContainsFunc(stmt.Redirs, func(to *syntax.Redirect) bool { return to.Op != syntax.DplOut })
	condition := position{shown: at.shown}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		r.callsAt[commandName(stmt)] = append(r.callsAt[commandName(stmt)], at)
		if at.shown {
			r.askGoForSkips(cmd)
		}
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			r.pipeline(stmt, at)
			return
		}
		r.statement(cmd.X, position{at.counts && cmd.Op == syntax.AndStmt, at.shown})
		r.statement(cmd.Y, at)
	case *syntax.Block:
		r.list(cmd.Stmts, at)
	case *syntax.Subshell:
		r.list(cmd.Stmts, at)
	case *syntax.ForClause:
		r.list(cmd.Do, at)
	case *syntax.WhileClause:
		r.list(cmd.Cond, condition)
		r.list(cmd.Do, at)
	case *syntax.IfClause:
		for branch := cmd; branch != nil; branch = branch.Else {
			r.list(branch.Cond, condition)
			r.list(branch.Then, at)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			r.list(item.Stmts, at)
		}
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			r.statement(cmd.Stmt, at)
		}
	case *syntax.FuncDecl:
		r.functions = append(r.functions, cmd)
	}
}

// function rewrites a body as all of its calls allow. One that also serves as a
// condition, or only as a trap, must not end the script.
func (r *strict) function(decl *syntax.FuncDecl, calls []call) {
	if decl.Name == nil {
		return
	}
	total := 0
	for _, c := range calls {
		if c.words[0] == decl.Name.Value {
			total++
		}
	}
	met := r.callsAt[decl.Name.Value]
	if total == 0 || len(met) != total {
		return
	}
	all := met[0]
	for _, at := range met {
		all = position{all.counts && at.counts, all.shown && at.shown}
	}
	r.statement(decl.Body, all)
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

func stages(stmt *syntax.Stmt) []*syntax.Stmt {
	if cmd, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPipe(cmd) {
		return append(stages(cmd.X), stages(cmd.Y)...)
	}
	return []*syntax.Stmt{stmt}
}

// pipeline gives a pipeline that ends in tail, head, tee or cat its producer's status.
func (r *strict) pipeline(stmt *syntax.Stmt, at position) {
	all := stages(stmt)
	producer := len(all) - 1
	for producer > 0 && slices.Contains([]string{"tail", "head", "tee", "cat"}, commandName(all[producer])) {
		producer--
	}
	// A stage is a subshell, so an exit inserted there ends only the stage.
	if producer == len(all)-1 {
		r.statement(all[producer], at)
		return
	}
	start := stmt.Pos().Offset()
	if stmt.Negated {
		start++ // The ! is to apply to the new status.
	}
	r.insertions = append(r.insertions, insertion{start, " { "})
	r.statement(all[producer], position{counts: at.counts})
	for _, filter := range all[producer+1:] {
		if commandName(filter) == "head" {
			r.insert(filter.Pos(), "{ ")
			r.insert(end(filter), "; farm_drain; }")
		}
	}
	r.insert(end(stmt), fmt.Sprintf(`; farm_piped %d "${PIPESTATUS[@]}"; }`, producer+1))
}

func (r *strict) askGoForSkips(cmd *syntax.CallExpr) {
	words := call{words: literals(cmd.Args)}.program()
	if !isGoTest(words) || slices.ContainsFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		return strings.HasPrefix(word, "-") && slices.Contains([]string{"v", "json", "C", "bench", "fuzz"}, name)
	}) {
		return
	}
	r.insert(cmd.Args[len(cmd.Args)-len(words)+1].End(), " -v")
	r.verboseGo = true
}

func commandName(stmt *syntax.Stmt) string {
	if cmd, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(cmd.Args) > 0 {
		return path.Base(cmd.Args[0].Lit())
	}
	return ""
}

// guardJump recognises `condition && exit 1` and its kin, where a failing left
// side is the way on, and returns the command that jumps.
func guardJump(stmt *syntax.Stmt) string {
	cmd, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || cmd.Op != syntax.AndStmt {
		return ""
	}
	last := cmd.Y
	if block, ok := last.Cmd.(*syntax.Block); ok && len(block.Stmts) > 0 {
		last = block.Stmts[len(block.Stmts)-1]
	}
	switch name := commandName(last); name {
	case "continue", "break":
		return name
	case "exit", "return": // `tests && exit 0` is no guard: its failure is a failure.
		if exit, _ := last.Cmd.(*syntax.CallExpr); len(exit.Args) > 1 && exit.Args[1].Lit() != "0" && exit.Args[1].Lit() != "" {
			return name
		}
	}
	return ""
}

// reads reports whether a statement decides on the status in a variable, or
// keeps it for later. Printing it deals with nothing.
func reads(stmt *syntax.Stmt, variable string) (found bool) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			return false
		case *syntax.Stmt:
			return commandName(node) != "echo" && commandName(node) != "printf"
		case *syntax.ParamExp:
			// Only a use before the first command ends sees the previous status.
			if node.Param != nil && node.Param.Value == variable {
				found = found || node.Pos().Offset() < firstCommandEnd(stmt)
			}
		}
		return true
	})
	return found
}

func firstCommandEnd(stmt *syntax.Stmt) uint {
	first := stmt.End().Offset()
	syntax.Walk(stmt, func(node syntax.Node) bool {
		if inner, ok := node.(*syntax.Stmt); ok {
			first = min(first, inner.End().Offset())
		}
		return true
	})
	return first
}

// end is where a statement's own text ends: before its `;`, and before the body
// of a here-document.
func end(stmt *syntax.Stmt) syntax.Pos {
	var last syntax.Pos
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		last = end(cmd.Y)
	case *syntax.FuncDecl:
		last = end(cmd.Body)
	case *syntax.TimeClause:
		if last = cmd.End(); cmd.Stmt != nil {
			last = end(cmd.Stmt)
		}
	default:
		last = cmd.End()
	}
	for _, redirect := range stmt.Redirs {
		if redirect.Word.End().Offset() > last.Offset() {
			last = redirect.Word.End()
		}
	}
	return last
}
