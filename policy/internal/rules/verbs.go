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
	Belongings Words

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
		// In `lerna --stream run publish`, run is no value.
		if !attached && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") && args[i+1] != "run" && !v.Switches.Has(option) {
			i++
			value = args[i]
		}
		if v.Actions.Has(option) {
			words = append(words, value)
		}
	}
	return words
}

// destroys reports whether a tool's subcommand, an option or its very name says
// that it destroys something. For a project's own program, only a sure verb or an
// option does.
func (v *Verbs) destroys(name string, args []string, own bool) bool {
	words := v.subcommands(args)
	for i, word := range words {
		if v.Nouns.Has(word) {
			if i+1 < len(words) && v.sure(words[i+1]) && words[i+1] != args[len(args)-1] {
				continue
			}
			if !v.Harmless.Has(word) {
				break
			}
		}
		parts := nameParts(word)
		// The kind of thing stands before the verb or, if that is first, after it.
		kind := words[min(1, len(words)-1)]
		if i > 0 {
			kind = words[i-1]
		}
		switch {
		case len(parts) == 0:
		case v.harmless(word, parts), i == 0 && v.ownsAny(parts):
			return false
		case slices.ContainsFunc(parts, v.sure):
			return i > 0 || !v.Belongings.Has(kind)
		case slices.ContainsFunc(parts, v.Likely.Has):
			hasObject := len(args) > 1 || len(parts) > 1
			return !own && hasObject && !v.ownsAny(parts) && !v.Belongings.Has(kind)
		}
	}
	return slices.ContainsFunc(args, v.destructiveOption) || !own && len(args) > 0 && slices.ContainsFunc(nameParts(name), v.sure)
}

func (v *Verbs) sure(word string) bool {
	return v.Sure.Has(word) && !v.Harmless.Has(word) && !strings.ContainsAny(word, "-_./")
}

func (v *Verbs) ownsAny(words []string) bool { return slices.ContainsFunc(words, v.Belongings.Has) }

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
