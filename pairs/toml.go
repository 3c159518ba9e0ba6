package pairs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"farm/internal/fault"
	"farm/internal/text"
)

// entry is one key of a TOML file with its value. Reading entries one by one,
// and not into a struct, lets every refusal name its line.
type entry struct {
	doc   *document
	key   toml.Key
	keys  []toml.Key // those at and below key, in file order
	value any
}

type document struct {
	path   string
	source string
}

// fields holds a reader for each key that a table may have.
type fields map[string]func(entry) error

// readTOML hands the top-level table of a file to read, unless the file is
// missing.
func readTOML(path string, read func(entry) error) error {
	source, err := text.ReadFile(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := CheckNesting(path, source); err != nil {
		return err
	}
	var top map[string]any
	meta, err := toml.Decode(source, &top)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return syntaxFault(path, syntax)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return read(entry{doc: &document{path: path, source: source}, keys: meta.Keys(), value: top})
}

// CheckNesting refuses TOML on which the parser, which has no limit of its own, would run out of stack.
func CheckNesting(path, source string) error {
	const deepest = 1000
	for opening := range strings.FieldsFuncSeq(source, func(r rune) bool { return r == ']' || r == '}' }) {
		if strings.Count(opening, "[")+strings.Count(opening, "{") > deepest {
			return fault.New("%s opens more than %d brackets without closing one", path, deepest)
		}
	}
	return nil
}

func syntaxFault(path string, err toml.ParseError) error {
	cause := text.Line(err.Message, 200)
	if strings.Contains(err.LastKey, "api_key") {
		cause = "a bad value" // the parser's message would quote a key pasted here
	}
	return fault.New("%s:%d: not valid TOML: %s", path, err.Position.Line, cause).
		WithHint(`put text, and any key that holds : * or ., in straight quotes, as in "claude:*" = "pi"`)
}

func (e entry) name() string { return e.key[len(e.key)-1] }

// refuse returns a fault that starts with the entry's file, line and key.
func (e entry) refuse(format string, args ...any) *fault.Error {
	return fault.New("%s:%d: %s: %s", e.doc.path, e.line(), text.Line(e.key.String(), 120), fmt.Sprintf(format, args...))
}

// line finds where the entry is written. The parser gives a key's position
// away only in the error of a value that fails to decode.
func (e entry) line() int {
	var value toml.Primitive
	meta, _ := toml.Decode(e.doc.source, &value) // it has been parsed once already
	// A table such as a in [a.b] has no position, so take its first key's.
	for _, name := range e.keys[0] {
		var table map[string]toml.Primitive
		if meta.PrimitiveDecode(value, &table) != nil || table == nil {
			break
		}
		value = table[name]
	}
	failure, _ := errors.AsType[toml.ParseError](meta.PrimitiveDecode(value, &undecodable{}))
	return failure.Position.Line
}

type undecodable struct{}

func (*undecodable) UnmarshalTOML(any) error { return errors.ErrUnsupported }

// each visits the entries of a table in the order of the file.
func (e entry) each(visit func(entry) error) error {
	table, ok := e.value.(map[string]any)
	if !ok {
		return e.wrongType("a table").WithHint("write its keys below a line [%s]", e.key)
	}
	var names []string
	below := map[string][]toml.Key{}
	for _, key := range e.keys {
		if len(key) == len(e.key) {
			continue
		}
		name := key[len(e.key)]
		if below[name] == nil {
			names = append(names, name)
		}
		below[name] = append(below[name], key)
	}
	for _, name := range names {
		keys := below[name]
		if err := visit(entry{doc: e.doc, key: keys[0][:len(e.key)+1], keys: keys, value: table[name]}); err != nil {
			return err
		}
	}
	return nil
}

// read hands each entry of a table to its reader, and refuses any other.
func (e entry) read(known fields) error {
	return e.each(func(field entry) error {
		if read, ok := known[field.name()]; ok {
			return read(field)
		}
		if home, ok := homeOf(field.name()); ok {
			return field.refuse("unknown key here").WithHint("%s belongs %s", field.name(), home)
		}
		return field.refuse("unknown key").WithHint("%s", Suggest(field.name(), slices.Sorted(maps.Keys(known))))
	})
}

func (e entry) text() (string, error) {
	s, ok := e.value.(string)
	if !ok {
		return "", e.wrongType("text").WithHint(`write it in quotes: %s = "..."`, e.name())
	}
	return s, nil
}

func (e entry) flag() (bool, error) {
	b, ok := e.value.(bool)
	if !ok {
		return false, e.wrongType("true or false").WithHint("write it without quotes")
	}
	return b, nil
}

func (e entry) list() ([]string, error) {
	hint := fmt.Sprintf(`write it as %s = ["...", "..."]`, e.key[len(e.key)-1:])
	items, ok := e.value.([]any)
	if !ok {
		return nil, e.wrongType("a list").WithHint("%s", hint)
	}
	list := make([]string, len(items))
	for i, item := range items {
		if list[i], ok = item.(string); !ok {
			return nil, e.refuse("item %d must be text, not %s", i+1, kindOf(item)).WithHint("%s", hint)
		}
	}
	return list, nil
}

func (e entry) number() (float64, error) {
	switch n := e.value.(type) {
	case int64:
		return float64(n), nil
	case float64:
		if math.IsNaN(n) || math.IsInf(n, 0) {
			return 0, e.refuse("must be a finite number").WithHint("write it in digits")
		}
		return n, nil
	}
	return 0, e.wrongType("a number").WithHint("write it in digits, without quotes or a unit")
}

func (e entry) wrongType(want string) *fault.Error {
	return e.refuse("must be %s, not %s", want, kindOf(e.value))
}

func kindOf(value any) string {
	switch value.(type) {
	case string:
		return "text"
	case int64, float64:
		return "a number"
	case bool:
		return "true or false"
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	case []map[string]any:
		return "a list of tables in double brackets"
	}
	return "a date"
}

// into makes a field's reader out of a parser and the place for its result.
func into[T any](place *T, parse func(entry) (T, error)) func(entry) error {
	return func(e entry) (err error) {
		*place, err = parse(e)
		return err
	}
}
