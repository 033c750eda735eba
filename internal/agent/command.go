package agent

import (
	"path"
	"slices"
	"strings"
)

// Command is what it means that an agent's program starts some arguments.
type Command struct {
	// Housekeeping says that the program runs it for itself, and no model has asked for it.
	Housekeeping bool
	// Text is the model's command, if it goes to a shell. It includes whatever stood in the wrapper that is no known part of one.
	Text string
	// Args are the arguments to judge: those that were given, with Text in the place of its wrapper.
	Args []string
}

// Read explains the arguments that a program itself starts. What it does not recognise is the model's.
func Read(program string, args []string) Command {
	source, at := ShellReads(args)
	if source != Text || at != len(args)-1 {
		return Command{Housekeeping: isHousekeeping(program, args), Args: args}
	}
	p, ok := parse(args[at])
	if !ok {
		return Command{Text: args[at], Args: args}
	}
	for _, w := range known().Wrappers {
		if !w.mayComeFrom(program) {
			continue
		}
		if text, ok := w.unwrap(p); ok {
			return Command{Text: text, Args: slices.Concat(args[:at], []string{text})}
		}
	}
	own := slices.ContainsFunc(known().Programs[program].Scripts, func(s shape) bool { return s.isScript(p) })
	return Command{Housekeeping: own, Text: args[at], Args: args}
}

// isHousekeeping reports whether a well-known program is known to run these arguments for itself.
func isHousekeeping(program string, args []string) bool {
	p, ok := known().Programs[program]
	if !ok {
		return false
	}
	words := slices.Concat([]string{path.Base(args[0])}, afterLeadingOptions(args))
	return known().Housekeeping.match(words) || p.Housekeeping.match(words)
}

// InWrapper reports whether a wrapper's own text starts these arguments.
func InWrapper(args []string) bool {
	return slices.ContainsFunc(known().Wrappers, func(w wrapper) bool { return w.Runs.match(args) })
}

// afterLeadingOptions returns a program's arguments from its subcommand on, if the table knows its options, and otherwise all.
func afterLeadingOptions(args []string) []string {
	values, ok := known().Values[programName(args[0])]
	rest := args[1:]
	for ok && len(rest) > 0 && strings.HasPrefix(rest[0], "-") {
		if slices.Contains(values, rest[0]) && len(rest) > 1 {
			rest = rest[1:]
		}
		rest = rest[1:]
	}
	return rest
}
