package brief

import (
	"fmt"

	"farm/internal/fault"
)

// example is a corrected piece of a brief, in both languages.
type example struct{ en, zh string }

var (
	goalExample = example{
		"say what is to be done, as in:\n## Goal\nAccept CRLF line ends in the lexer.",
		"say what is to be done, as in:\n## 目标\n让词法分析器接受 CRLF 行尾。",
	}
	boundaryExample = example{
		"list paths from the project root, as in:\n## Boundary\nAllowed: `lex/**`, `docs/lexer.md`\nForbidden: `lex/scan_test.go`",
		"list paths from the project root, as in:\n## 边界\n可改：`lex/**`、`docs/lexer.md`\n不可改：`lex/scan_test.go`",
	}
)

func scriptExample(script string) example {
	const advice = "give bash that exits 0 only when the work is done, as in:\n"
	block := fence("bash", script)
	return example{advice + "## Acceptance\n" + block, advice + "## 验收命令\n" + block}
}

func acceptExample() example { return scriptExample("go test ./lex/") }

// refuse words a refusal. Line 0 stands for something that the brief lacks.
func (d document) refuse(number int, cause string, fix example) error {
	if number > 0 {
		cause = fmt.Sprintf("line %d: %s", number, cause)
	}
	hint := fix.en
	if d.lang == "zh" {
		hint = fix.zh
	}
	return fault.New("%s", cause).WithHint("%s", hint)
}
