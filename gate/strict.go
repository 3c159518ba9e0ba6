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
	// on, and 141 is SIGPIPE. farm_drain reads what head left, so that the
	// producer reaches its own status; the bound ends one that has no end.
	preamble = `farm_piped() { shift "$1"; local s; for s; do case $s in 0|141) ;; *) return "$s";; esac; done; }; ` +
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
}

func (s *Script) strict() (text string, verboseGo bool) {
	var rewrite strict
	rewrite.list(s.file.Stmts, true)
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

// list rewrites a list of statements. If counts is set, each must pass.
func (r *strict) list(stmts []*syntax.Stmt, counts bool) {
	for i, stmt := range stmts {
		// The script deals with the failure itself if it goes on to read $?.
		mustPass := counts && !stmt.Background && !stmt.Coprocess && !isGuard(stmt) &&
			(i+1 == len(stmts) || !readsStatus(stmts[i+1]))
		r.statement(stmt, mustPass)
		if mustPass {
			r.insert(end(stmt), stopIfFailed)
		} else if counts && isGuard(stmt) && i+1 == len(stmts) {
			r.insert(end(stmt), "; :") // or the list would end on the failed condition
		}
	}
}

func (r *strict) statement(stmt *syntax.Stmt, counts bool) {
	counts = counts && !stmt.Negated
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		if len(stmt.Redirs) == 0 || len(stmt.Redirs) == 1 && stmt.Redirs[0].Op == syntax.DplOut {
			r.askGoForSkips(cmd)
		}
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			r.pipeline(stmt)
			return
		}
		r.statement(cmd.X, counts && cmd.Op == syntax.AndStmt)
		r.statement(cmd.Y, counts && cmd.Op == syntax.AndStmt)
	case *syntax.Block:
		r.list(cmd.Stmts, counts)
	case *syntax.Subshell:
		r.list(cmd.Stmts, counts)
	case *syntax.ForClause:
		r.list(cmd.Do, counts)
	case *syntax.WhileClause:
		r.list(cmd.Do, counts)
	case *syntax.IfClause:
		for branch := cmd; branch != nil; branch = branch.Else {
			r.list(branch.Then, counts)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			r.list(item.Stmts, counts)
		}
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			r.statement(cmd.Stmt, counts)
		}
	}
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

func stages(stmt *syntax.Stmt) []*syntax.Stmt {
	if cmd, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPipe(cmd) {
		return append(stages(cmd.X), stages(cmd.Y)...)
	}
	return []*syntax.Stmt{stmt}
}

// pipeline gives a pipeline that ends in tail, head, tee or cat its producer's status.
func (r *strict) pipeline(stmt *syntax.Stmt) {
	all := stages(stmt)
	producer := len(all) - 1
	for producer > 0 && slices.Contains([]string{"tail", "head", "tee", "cat"}, commandName(all[producer])) {
		producer--
	}
	if producer == len(all)-1 {
		return
	}
	r.insert(all[0].Pos(), "{ ")
	switch all[producer].Cmd.(type) {
	case *syntax.Block, *syntax.Subshell, *syntax.ForClause:
		r.statement(all[producer], true) // A stage is a subshell, so exit ends only the stage.
	}
	for _, filter := range all[producer+1:] {
		if commandName(filter) == "head" {
			r.insert(filter.Pos(), "{ ")
			r.insert(end(filter), "; farm_drain; }")
		}
	}
	r.insert(end(stmt), fmt.Sprintf(`; farm_piped %d "${PIPESTATUS[@]}"; }`, producer+1))
}

func (r *strict) askGoForSkips(cmd *syntax.CallExpr) {
	words := literals(cmd.Args)
	if len(words) < 2 || words[0] != "go" || words[1] != "test" || slices.ContainsFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return name == "-v" || name == "-json" || name == "-C" || name == "-bench" || name == "-fuzz"
	}) {
		return
	}
	r.insert(cmd.Args[1].End(), " -v")
	r.verboseGo = true
}

func commandName(stmt *syntax.Stmt) string {
	if cmd, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(cmd.Args) > 0 {
		return path.Base(cmd.Args[0].Lit())
	}
	return ""
}

// isGuard recognises `condition && exit 1` and its kin, where a failing left
// side is the way on.
func isGuard(stmt *syntax.Stmt) bool {
	cmd, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || cmd.Op != syntax.AndStmt {
		return false
	}
	last := cmd.Y
	if block, ok := last.Cmd.(*syntax.Block); ok && len(block.Stmts) > 0 {
		last = block.Stmts[len(block.Stmts)-1]
	}
	switch commandName(last) {
	case "continue", "break":
		return true
	case "exit": // `tests && exit 0` is no guard: its failure is a failure.
		exit, _ := last.Cmd.(*syntax.CallExpr)
		return len(exit.Args) > 1 && exit.Args[1].Lit() != "0" && exit.Args[1].Lit() != ""
	}
	return false
}

// readsStatus reports whether a statement decides on $? or PIPESTATUS, or keeps
// it for later. Printing it deals with nothing.
func readsStatus(stmt *syntax.Stmt) (found bool) {
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			return commandName(node) != "echo" && commandName(node) != "printf"
		case *syntax.ParamExp:
			// Only a use before the first command ends sees the previous status.
			if node.Param != nil && (node.Param.Value == "?" || node.Param.Value == "PIPESTATUS") {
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
