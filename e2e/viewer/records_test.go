package viewer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestBoardFollowsTheRecords(t *testing.T) {
	p := newProject(t)
	v := p.serve("--no-open")
	p.work("echo stray > b.txt")
	first := gjson.Get(p.dispatch(3, "fix", "Mend it"), "run").Str
	v.expect("board", "sections.needs_you.items.#.state", `["out_of_bounds"]`)
	v.expect("tasks/fix", "verdict.violations", `["b.txt"]`)
	p.farm(0, "undo", "fix")
	v.expect("board", "[counts,states]", `[{"finished":1},{"undone":1}]`)

	p.work(solve)
	p.dispatch(0, "fix", "Mend it")
	p.dispatch(0, "docs", "Explain the parser")
	v.expect("board", "[sections.finished.items.#.task,ever.unpriced]", `[["docs","fix"],3]`)
	v.expect("board?finished=1", "sections.finished.[items.#,total]", `[1,2]`)
	v.expect("board?q=PARSER+explain", "sections.finished.items.#.task", `["docs"]`)
	v.expect("board?worker=pi", "sections.finished.total", `0`)
	v.expect("tasks/fix", "[previous,latest]", fmt.Sprintf(`[%q,true]`, first))
	v.expect("tasks/fix/diff?run="+first, "size", `0`)

	p.farm(0, "clean", "--all", "--confirm", "shop")
	p.dispatch(0, "anew", "Start again")
	v.expect("board", "sections.finished.items.#.task", `["anew"]`)
}

func TestDiffShowsWhatChanged(t *testing.T) {
	p := newProject(t)
	p.write("src/old name.txt", "the same\nlines\nas before\n")
	p.write("src/z.sql", "-- a comment\nselect 1;\n")
	p.work(`cd src; mv 'old name.txt' 'new "名".txt'; printf 'one\nfix\r\n\033[8mhidden\nthree' > a.txt; printf '++ more\nselect 1;\n' > z.sql; printf '\0' > 'b b.bin'`)
	p.farm(0, "dispatch", "fix", "--goal", "Mend it", "--allow", "src/**", "--accept", "date +%N$$ > gate.out; grep fix src/a.txt")
	v := p.serve("--no-open")
	v.expect("tasks/fix/diff", "files.items.#.[path,added,removed]", `[["src/a.txt",3,2],["src/b b.bin",0,0],["src/new \"名\".txt",0,0],["src/z.sql",1,1]]`)
	v.expect("tasks/fix/diff", `lines.#(kind=="added")#.[new,text]`, `[[2,"fix\\r"],[3,"\\x1b[8mhidden"],[4,"three"],[1,"++ more"]]`)
	v.expect("tasks/fix/diff", `lines.#(kind=="removed")#.[old,text]`, `[[2,"broken"],[3,"three"],[1,"-- a comment"]]`)
}

func TestPagesMeet(t *testing.T) {
	const logLines, diffLines = 30_000, 2_500
	p := newProject(t)
	p.work(fmt.Sprintf(`seq -f '行 %%g' %d; seq %d > src/long.txt; echo >> src/long.txt; head -c 200000 /dev/zero | tr '\0' x > src/wide.txt; `, logLines, diffLines-1) + solve)
	p.dispatch(0, "fix", "Mend it")
	v := p.serve("--no-open")
	// pages returns one part of each page, which must be small.
	pages := func(path, part string) (parts []gjson.Result) {
		for at, size := int64(0), int64(1); at < size; {
			page := v.read(fmt.Sprint(path, "?at=", at))
			if len(page.Raw) > 100<<10 {
				t.Errorf("%s has %d bytes at %d", path, len(page.Raw), at)
			}
			parts, at, size = append(parts, page.Get(part).Array()...), at+page.Get("step").Int(), page.Get("size").Int()
		}
		return parts
	}

	var log strings.Builder
	for _, part := range pages("tasks/fix/log", "text") {
		log.WriteString(part.Str)
	}
	if whole := p.run(0, "cat", ".farm/fix.log"); log.String() != whole {
		t.Errorf("the pages have %d bytes, and differ from the log of %d", log.Len(), len(whole))
	}
	if end := v.read("tasks/fix/log").Get("text").Str; !strings.HasSuffix(end, "── passed ──\n") || !strings.HasPrefix(end, "行 ") {
		t.Errorf("the log does not open at its end, on whole lines: %.40q", end)
	}

	added := pages("tasks/fix/diff", `lines.#(kind=="added")#.new`)
	if len(added) != diffLines+2 {
		t.Fatalf("the pages have %d added lines, want %d", len(added), diffLines+2)
	}
	for i, number := range added[1 : diffLines+1] {
		if number.Int() != int64(i+1) {
			t.Fatalf("line %d of long.txt has the number %d", i+1, number.Int())
		}
	}
	v.expect("tasks/fix/diff?at=1000", "lines.0.file.path", `"src/long.txt"`)
}
