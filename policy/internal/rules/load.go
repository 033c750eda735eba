// Package rules holds what is known about programs: how they read their
// options, what they start, and which of their forms a policy may object to.
// The knowledge is in the TOML files of data/, whose keys are the fields of
// the types here.
package rules

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
)

//go:embed data/*.toml
var data embed.FS

// The data is parsed at first use, because most starts of the binary, such as
// a container's init, judge nothing.
var builtIn = sync.OnceValue(func() *Set {
	set, err := load(data)
	if err != nil {
		panic(err) // the data is embedded, so any test finds this
	}
	return set
})

// Load returns the built-in rules.
func Load() *Set { return builtIn() }

// A Set is all the rule data. It is not changed once loaded.
type Set struct {
	programs map[string]*Program
	// prefixes lists the keys of programs that end in *, without it.
	prefixes []string
	// aliases gives the usual name of a program that has several.
	aliases   map[string]string
	findings  map[string]Finding
	paths     map[string]List
	languages map[string]*Language
	// writes are the forms about a file that is written, by whatever means.
	writes []*Form
	// strangers are the forms about programs that the data does not name.
	strangers []*Form
	// Listing is what allow rules need to know.
	Listing Listing
	// Tools is what is known of programs that have no rules of their own.
	Tools  Tools
	verbs  Verbs
	stores Stores
}

// A List is written as one string with spaces between its items, which reads
// better than an array and parses several times faster.
type List []string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *List) UnmarshalText(text []byte) error {
	*l = strings.Fields(string(text))
	return nil
}

type file struct {
	Family   string // of the rules that name none
	Paths    map[string]List
	Aliases  map[string]List // by the usual name
	Language map[string]*Language
	Program  []*Program
	Rule     []rule
	Listing  *Listing
	Tools    *Tools
	Verbs    *Verbs
	Stores   *Stores
}

type rule struct {
	ID, Family, Reason                         string
	Final, Inside, Undoable, Targeted, Lasting bool
	// Programs applies to the forms that name none. With no forms, any use of
	// the programs matches. With neither, only code raises the finding.
	Programs List
	Forms    []*Form
}

func load(fsys fs.FS) (*Set, error) {
	names, err := fs.Glob(fsys, "data/*.toml")
	if err != nil {
		return nil, err
	}
	s := &Set{
		programs:  make(map[string]*Program),
		findings:  make(map[string]Finding),
		aliases:   make(map[string]string),
		paths:     make(map[string]List),
		languages: make(map[string]*Language),
	}
	// A rule may refer to any file, so all are declared before any is added.
	files := make([]file, len(names))
	for i, name := range names {
		meta, err := toml.DecodeFS(fsys, name, &files[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if keys := meta.Undecoded(); len(keys) > 0 {
			return nil, fmt.Errorf("%s: unknown key %s", name, keys[0])
		}
		if err := s.declare(&files[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for i, f := range files {
		for _, r := range f.Rule {
			if r.Family == "" {
				r.Family = f.Family
			}
			if err := s.add(r); err != nil {
				return nil, fmt.Errorf("%s: rule %s: %w", names[i], r.ID, err)
			}
		}
	}
	for name := range s.programs {
		if prefix, ok := strings.CutSuffix(name, "*"); ok {
			s.prefixes = append(s.prefixes, prefix)
		}
	}
	return s, nil
}

func (s *Set) declare(f *file) error {
	maps.Copy(s.paths, f.Paths)
	maps.Copy(s.languages, f.Language)
	for usual, others := range f.Aliases {
		for _, name := range others {
			s.aliases[name] = usual
		}
	}
	if f.Listing != nil {
		s.Listing = *f.Listing
	}
	if f.Tools != nil {
		s.Tools = *f.Tools
	}
	if f.Verbs != nil {
		s.verbs = *f.Verbs
	}
	if f.Stores != nil {
		s.stores = *f.Stores
	}
	for _, p := range f.Program {
		for _, name := range p.Names {
			if s.programs[name] != nil {
				return fmt.Errorf("program %s is described twice", name)
			}
			own := *p // each name gathers its own forms
			s.programs[name] = &own
		}
	}
	return nil
}

func (s *Set) add(r rule) error {
	if _, ok := s.findings[r.ID]; ok {
		return errors.New("the id is used twice")
	}
	finding := Finding{
		ID: r.ID, Family: r.Family, Reason: r.Reason, Final: r.Final, Inside: r.Inside, Undoable: r.Undoable, Targeted: r.Targeted, Lasting: r.Lasting,
	}
	s.findings[r.ID] = finding
	if len(r.Forms) == 0 && len(r.Programs) > 0 {
		r.Forms = []*Form{{}}
	}
	for _, form := range r.Forms {
		form.finding = finding
		form.finding.Inside = r.Inside || form.Inside
		if len(form.Programs) == 0 {
			form.Programs = r.Programs
		}
		if err := s.attach(form); err != nil {
			return err
		}
	}
	return nil
}

// attach puts a form where it will be looked for.
func (s *Set) attach(form *Form) error {
	for _, name := range [...]string{form.In, form.NotIn, form.Trees, form.Writes} {
		if name != "" && s.paths[name] == nil {
			return fmt.Errorf("no paths are named %s", name)
		}
	}
	switch {
	case form.Writes != "":
		s.writes = append(s.writes, form)
	case form.Argument != nil:
		s.strangers = append(s.strangers, form)
	case form.Language != "":
		language := s.languages[form.Language]
		if language == nil {
			return fmt.Errorf("no language is named %s", form.Language)
		}
		language.forms = append(language.forms, form)
	case len(form.Programs) == 0:
		return errors.New("a form names no program")
	}
	for _, name := range form.Programs {
		if s.programs[name] == nil {
			s.programs[name] = &Program{}
		}
		if form.Call != nil && s.programs[name].Client == nil {
			return fmt.Errorf("%s is no HTTP client", name)
		}
		s.programs[name].forms = append(s.programs[name].forms, form)
	}
	return nil
}

// Finding returns the finding with that id. For an id that the data lacks, it
// returns one that every policy blocks.
func (s *Set) Finding(id string) Finding {
	if f, ok := s.findings[id]; ok {
		return f
	}
	return Finding{ID: id, Family: Unclassifiable, Reason: "a rule is missing", Final: true}
}

// Usual returns the usual name of a program: pip for pip3.
func (s *Set) Usual(name string) string {
	if usual, ok := s.aliases[name]; ok {
		return usual
	}
	return name
}

// Script reports whether an interpreter's script of that name is a known tool.
func (s *Set) Script(name string) bool {
	p := s.programs[s.Usual(name)]
	return p != nil && (p.Script || strings.Contains(name, "."))
}

// BaseName returns the name by which the rules know a program: without its
// directory, or the @VERSION that package runners take.
func BaseName(program string) string {
	name, _, _ := strings.Cut(program[strings.LastIndexByte(program, '/')+1:], "@")
	return name
}

// Program returns what is known about the program with that base name, or nil.
func (s *Set) Program(name string) *Program {
	if p := s.programs[s.Usual(name)]; p != nil {
		return p
	}
	for _, prefix := range s.prefixes {
		if strings.HasPrefix(name, prefix) {
			return s.programs[prefix+"*"]
		}
	}
	return nil
}
