package judge

import (
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// placeholder is where find, xargs and parallel put each item by default.
const placeholder = "{}"

func (j *judge) xargs(run *rules.Run, a *rules.Arguments, c shell.Command) string {
	command := a.Rest
	if len(command) == 0 {
		command = []string{"echo"}
	}
	// The input is xargs's own; the command gets none.
	j.walker.SetStdin("")
	replace := a.Values(run.Replace)
	separators := "\n\x00"
	if delimiters := a.Values(run.Delimiter); len(delimiters) > 0 {
		if len(delimiters[0]) == 1 {
			separators += delimiters[0]
		}
	} else if len(replace) == 0 {
		separators += " \t"
	}
	items := j.items(c.Stdin, separators)
	if len(replace) == 0 {
		return j.walker.Exec(slices.Concat(command, items))
	}
	mark := replace[0]
	if mark == "" {
		mark = placeholder
	}
	var output strings.Builder
	for _, item := range items {
		output.WriteString(j.walker.Exec(j.substitute(command, mark, item)))
	}
	return output.String()
}

// items splits input. There is always one, so that the command is judged.
func (j *judge) items(input, separators string) []string {
	items := strings.FieldsFunc(input, func(r rune) bool { return strings.ContainsRune(separators, r) })
	j.walker.Spend(len(items) + len(input)/16)
	if len(items) == 0 {
		return []string{shell.Unknown}
	}
	return items
}

func (j *judge) substitute(words []string, mark, item string) []string {
	result := make([]string, len(words))
	for i, word := range words {
		j.walker.Spend(1)
		j.walker.SpendBytes(len(word) + strings.Count(word, mark)*len(item))
		result[i] = strings.ReplaceAll(word, mark, item)
	}
	return result
}

// eachFound follows the command that fd runs for each file.
func (j *judge) eachFound(words []string) string {
	if len(words) == 0 {
		return unknownLine
	}
	if !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, placeholder) }) {
		words = append(slices.Clip(words), placeholder)
	}
	j.walker.Exec(j.substitute(words, placeholder, "./"+shell.Unknown))
	return unknownLine
}

// parallel follows GNU parallel, for each item on its own rather than for
// every combination of them.
func (j *judge) parallel(words []string, c shell.Command) string {
	command, items := words, []string(nil)
	switch i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, ":::") }); {
	case i < 0:
		items = j.items(c.Stdin, "\n\x00")
	case strings.HasPrefix(words[i], "::::"):
		command, items = words[:i], []string{shell.Unknown}
	default:
		command, items = words[:i], words[i+1:]
	}
	if len(command) == 0 {
		return j.scripts(items...)
	}
	text := strings.Join(command, " ")
	if !strings.Contains(text, placeholder) {
		text += " " + placeholder
	}
	// In `parallel sh -c 'a b'` the quotes hold only with -q, but they show what is meant.
	quoted := !strings.ContainsAny(command[0], " =") && strings.Contains(strings.Join(command[1:], ""), " ")
	for _, item := range items {
		j.scripts(j.substitute([]string{text}, placeholder, shell.Quote(item))...)
		if quoted {
			j.walker.Exec(j.substitute(command, placeholder, item))
		}
	}
	return unknownLine
}
