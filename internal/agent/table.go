// Package agent knows the programs that coding agents run as: where they are installed, how they wrap
// the model's commands, and what they run for themselves. All that is particular to one is in programs.toml.
package agent

import (
	_ "embed" // the table
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/BurntSushi/toml"
)

//go:embed programs.toml
var tableText string

type table struct {
	Builtins, Setters, Housekeeping patterns
	// Values lists, by program, the options before a subcommand that take a value.
	Values   map[string][]string
	Programs map[string]program
	Wrappers []wrapper
}

type program struct {
	// Places are globs for the paths at which it is found under other names.
	Places []string
	// Housekeeping and Scripts are what it runs for itself: directly, and by giving text to a shell.
	Housekeeping patterns
	Scripts      []shape
}

// shape describes shell text that a program writes.
type shape struct {
	// Sign is a command that the text always has.
	Sign pattern
	// Runs are the commands that it may have, besides the table's Builtins. Verbatim has those whose arguments are
	// code, and so must stand exactly as given.
	Runs     patterns
	Verbatim []string
	// Writes are globs for the files that it may redirect to, besides /dev/null.
	Writes []string
}

// wrapper is a shape with the model's command in it.
type wrapper struct {
	shape
	// Of names the programs that write it. It is also recognised under one that the table lacks, which may be built on them.
	Of []string
	// Sets are globs for its assignments, as they are written.
	Sets []string
	// Command has the words before the model's command, which is the last such at the top level.
	// Without it, the model's command is the rest of the subshell that begins with the Sign.
	Command pattern
}

// known is read at its first use, since each workspace's guest is this binary too.
var known = sync.OnceValue(func() (t *table) {
	if meta, err := toml.Decode(tableText, &t); err != nil || len(meta.Undecoded()) > 0 {
		panic(fmt.Sprint("programs.toml: ", err, meta.Undecoded()))
	}
	return t
})

// Names lists the well-known programs.
func Names() []string { return slices.Sorted(maps.Keys(known().Programs)) }
