package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/textfile"
)

// maxProblems keeps the report on a file that is not berth's short and quick.
const maxProblems = 10

// decoder walks a TOML document and collects what is wrong with it. After a
// problem the walk goes on with zero values, and its result is thrown away.
type decoder struct {
	file     string
	text     string
	meta     toml.MetaData
	problems []problem
}

type problem struct {
	line int
	text string
}

// value is a place in the document.
type value struct {
	*decoder
	key       toml.Key
	primitive toml.Primitive
}

// fields says what to do with each key that a table may have.
type fields map[string]func(value)

func decodeFile(path string, read func(top value)) error {
	file, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	text, err := textfile.Read(file)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	d := &decoder{file: file, text: text}
	var top toml.Primitive
	if d.meta, err = toml.Decode(text, &top); err != nil {
		return syntaxError(file, text, err)
	}
	read(value{decoder: d, primitive: top})

	slices.SortStableFunc(d.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, p := range d.problems {
		errs = append(errs, fmt.Errorf("%s:%d: %s", file, p.line, p.text))
	}
	return errors.Join(errs...)
}

func syntaxError(file, text string, err error) error {
	var parse toml.ParseError
	if !errors.As(err, &parse) {
		return fmt.Errorf("%s: %w", file, err)
	}
	hint := ""
	if lines := strings.Split(text, "\n"); parse.Position.Line >= 1 && parse.Position.Line <= len(lines) {
		switch line := lines[parse.Position.Line-1]; {
		case strings.ContainsAny(line, "“”‘’"):
			hint = `; use straight quotes (")`
		case strings.Contains(line, "\u00a0"):
			hint = "; this line has a no-break space, so type its spaces again"
		case strings.Contains(line, "*") && strings.HasPrefix(strings.TrimSpace(line), "["):
			hint = `; a pattern needs quotes, as in [workspaces."scratch-*"]`
		case strings.Contains(line, "=") && !strings.ContainsAny(line, `"'`):
			hint = `; text, sizes and durations need quotes, as in memory = "2GiB"`
		}
	}
	return fmt.Errorf("%s:%d: %s%s", file, parse.Position.Line, parse.Message, hint)
}

func (v value) fail(format string, args ...any) {
	if len(v.problems) < maxProblems {
		v.failAt(v.line(), format, args...)
	}
}

func (v value) failAt(line int, format string, args ...any) {
	if len(v.problems) < maxProblems {
		v.problems = append(v.problems, problem{line, v.key.String() + ": " + fmt.Sprintf(format, args...)})
	}
}

// refusal makes the TOML library fail, which is the only way to learn a key's position from it.
type refusal struct{}

func (*refusal) UnmarshalTOML(any) error { return errors.ErrUnsupported }

func (v value) line() int {
	var parse toml.ParseError
	if errors.As(v.meta.PrimitiveDecode(v.primitive, &refusal{}), &parse) && parse.Position.Line > 0 {
		return parse.Position.Line
	}
	// A table that is only implied, as "a" is by [a.b], has no position of its own.
	if children := v.children(); len(children) > 0 {
		return children[0].line()
	}
	return 1
}

// lineOfItem finds an item of a list that spans lines, which the TOML library gives no position.
// It looks from line on, and returns that if the item is not spelled out before the next table.
func (v value) lineOfItem(item string, line int) int {
	number := 0
	for text := range strings.Lines(v.text) {
		number++
		switch {
		case number < line:
		case strings.Contains(text, strconv.Quote(item)), strings.Contains(text, "'"+item+"'"):
			return number
		case strings.HasPrefix(strings.TrimSpace(text), "["):
			return line
		}
	}
	return line
}

func (v value) raw() (raw any) {
	_ = v.meta.PrimitiveDecode(v.primitive, &raw)
	return raw
}

func (v value) name() string { return v.key[len(v.key)-1] }

func (v value) children() []value {
	var primitives map[string]toml.Primitive
	_ = v.meta.PrimitiveDecode(v.primitive, &primitives)
	var children []value
	for _, name := range slices.Sorted(maps.Keys(primitives)) {
		children = append(children, value{v.decoder, append(slices.Clip(v.key), name), primitives[name]})
	}
	return children
}

func (v value) child(name string) (value, bool) {
	children := v.children()
	if i := slices.IndexFunc(children, func(child value) bool { return child.name() == name }); i >= 0 {
		return children[i], true
	}
	return value{}, false
}

// entries returns the values of a table whose keys are the user's to choose.
func (v value) entries() []value {
	if _, ok := v.raw().(map[string]any); !ok {
		v.fail("must be a table, written as [%s]", v.key)
	}
	return v.children()
}

func (v value) table(known fields) {
	for _, entry := range v.entries() {
		if read, ok := known[entry.name()]; ok {
			read(entry)
		} else {
			entry.fail("unknown key; the nearest here is %q", names.Nearest(entry.name(), slices.Collect(maps.Keys(known))))
		}
	}
}
