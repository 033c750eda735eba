package rules

import (
	"slices"
	"strings"
)

// Verbs is the vocabulary that command-line tools share. It lets berth read the
// commands of a tool that it has never heard of.
type Verbs struct {
	// Sure verbs destroy something. Likely ones do so if they are given an
	// object, and the program is not the project's own.
	Sure, Likely Words
	// Harmless verbs do something else, and the words after them are their data.
	Harmless Words
	// Nouns are verbs that may also name a kind of thing. They do in `run delete
	// 12`, where a sure verb and its object follow. Otherwise no subcommand does.
	Nouns Words
	// Belongings are things that a tool keeps in the workspace, such as its cache.
	// A command that has one of Elsewhere is about those of a service.
	Belongings, Elsewhere Words

	// Options destroy something, and the value of one of Actions is a verb.
	Options, Actions Words
	// Switches are the options that take no value. Any other is taken to have one.
	Switches Words
	// Prose lists the options whose value is for people to read.
	Prose Words
	// Rehearsals lists the options with which nothing is changed.
	Rehearsals List
}

// deepestSubcommand is how many operands may be subcommands.
const deepestSubcommand = 5

// subcommands returns the first operands, less those that seem to be the values
// of options.
func (v *Verbs) subcommands(args []string) []string {
	var words []string
	for i := 0; i < len(args) && len(words) < deepestSubcommand; i++ {
		if !strings.HasPrefix(args[i], "-") {
			words = append(words, args[i])
			continue
		}
		option, value, attached := strings.Cut(args[i], "=")
		if !attached && v.takesValue(option, args[i+1:]) {
			i++
			value = args[i]
		}
		if v.Actions.Has(option) {
			words = append(words, value)
		}
	}
	return words
}

// takesValue guesses whether the first of the words after an option is its value.
// It is not in `lerna --stream run publish`, or in `argo -k delete job`.
func (v *Verbs) takesValue(option string, after []string) bool {
	if len(after) == 0 || strings.HasPrefix(after[0], "-") || after[0] == "run" || v.Switches.Has(option) {
		return false
	}
	hasObject := len(after) > 1 && !strings.HasPrefix(after[1], "-")
	return !hasObject || v.Prose.Has(option) || !v.sure(after[0][strings.LastIndexByte(after[0], '.')+1:])
}

// isNoun reports whether the first of the words names a kind of thing, although it
// is or begins with a verb, as in `run delete 12` and `ssh-key rm laptop`.
func (v *Verbs) isNoun(words []string, last string) bool {
	if len(words) < 2 || words[1] == last {
		return false
	}
	if v.Nouns.Has(words[0]) {
		return v.sure(words[1])
	}
	first, _, compound := strings.Cut(words[0], "-")
	return compound && v.Harmless.Has(first) && v.destructive(words[1])
}

// destroys reports whether a tool's subcommand, an option or its very name says
// that it destroys something. For a project's own program, only a sure verb or an
// option does.
func (v *Verbs) destroys(name string, args []string, own bool) bool {
	words := v.subcommands(args)
	belongs := func(names ...string) bool {
		return slices.ContainsFunc(names, v.Belongings.Has) && !slices.ContainsFunc(args, v.namesElsewhere)
	}
	for i, word := range words {
		if v.isNoun(words[i:], args[len(args)-1]) {
			continue
		}
		if v.Nouns.Has(word) && !v.Harmless.Has(word) {
			break
		}
		parts := nameParts(word)
		// The kind of thing stands before the verb or, if that is first, after it.
		kind := words[min(1, len(words)-1)]
		if i > 0 {
			kind = words[i-1]
		}
		switch {
		case len(parts) == 0:
		case v.harmless(word, parts), i == 0 && belongs(parts...):
			return false
		case slices.ContainsFunc(parts, v.sure):
			return i > 0 || !belongs(kind)
		case slices.ContainsFunc(parts, v.Likely.Has):
			hasObject := len(args) > 1 || len(parts) > 1
			return !own && hasObject && !belongs(parts...) && !belongs(kind)
		}
	}
	return slices.ContainsFunc(args, v.destructiveOption) || !own && len(args) > 0 && slices.ContainsFunc(nameParts(name), v.sure)
}

func (v *Verbs) sure(word string) bool {
	return v.Sure.Has(word) && !v.Harmless.Has(word) && !strings.ContainsAny(word, "-_./")
}

func (v *Verbs) destructive(word string) bool { return v.sure(word) || v.Likely.Has(word) }

func (v *Verbs) namesElsewhere(arg string) bool {
	return slices.ContainsFunc(nameParts(arg), v.Elsewhere.Has)
}

// harmless finds the verb at the start of list-deletions, and at the end of apps:list.
func (v *Verbs) harmless(word string, parts []string) bool {
	return v.Harmless.Has(parts[0]) || v.Harmless.Has(word[strings.LastIndexByte(word, ':')+1:])
}

func (v *Verbs) destructiveOption(arg string) bool {
	if !strings.HasPrefix(arg, "-") {
		return false
	}
	option, value, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return value != "false" && v.Options.Has(option)
}

// statements returns the arguments and the input that may be code for a database.
func (v *Verbs) statements(args []string, input string) []string {
	var texts []string
	if strings.Contains(input, " ") {
		texts = append(texts, input)
	}
	for i, arg := range args {
		if !strings.Contains(arg, " ") {
			continue
		}
		option := args[max(i-1, 0)]
		if strings.HasPrefix(arg, "-") {
			option, arg, _ = strings.Cut(arg, "=")
		}
		if !v.Prose.Has(option) {
			texts = append(texts, arg)
		}
	}
	return texts
}

func (v *Verbs) rehearses(args []string) bool {
	a := zero.Parse(args)
	return a.Harmless() || a.Has(v.Rehearsals) || slices.ContainsFunc(args, func(arg string) bool {
		return arg == "help" || arg == "-help" || arg == "-dry-run"
	})
}
