package control

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

const (
	blanks = " \t\r\n"
	// operators would mean something to a shell, and none runs here.
	operators = "|;&<>()`\n"
)

// Claims reports whether the text of an exec request is berth's own: its first word is berth.
func (Commands) Claims(line string) bool {
	word, _, _ := nextWord(strings.TrimLeft(line, blanks))
	return word == "berth"
}

// Run answers a request that Claims has claimed, with the caller's rights.
func (c Commands) Run(ctx context.Context, caller *workspace.Caller, line string, con *console.Console) session.Outcome {
	words, err := splitRequest(line)
	if err != nil {
		return session.Exiting(exitUsage, printable(err.Error()))
	}
	return c.run(ctx, caller, words[1:], con)
}

// splitRequest splits by shell quoting, with no expansion, up to the word "--".
// What follows is one word, as it stands. A shell parser will not do: that rest need not parse.
func splitRequest(line string) (words []string, err error) {
	for line = strings.TrimLeft(line, blanks); strings.TrimLeft(line, blanks) != ""; line = strings.TrimLeft(line, " \t\r") {
		if strings.IndexByte(operators, line[0]) >= 0 {
			return nil, fmt.Errorf("berth answers this request itself, so no shell reads its %q; "+
				"keep pipes and lists on your side, as in `ssh HOST berth list | grep shop`", line[0])
		}
		var word string
		if word, line, err = nextWord(line); err != nil {
			return nil, err
		}
		words = append(words, word)
		if word == "--" {
			if rest := strings.TrimLeft(line, blanks); rest != "" {
				words = append(words, rest)
			}
			break
		}
	}
	return words, nil
}

// nextWord reads up to the first unquoted blank or operator.
func nextWord(line string) (word, rest string, err error) {
	var b strings.Builder
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && strings.IndexByte(blanks+operators, c) >= 0:
			return b.String(), line[i:], nil
		case c == '\\' && i+1 < len(line) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`\n", line[i+1]) >= 0):
			i++
			if line[i] != '\n' {
				b.WriteByte(line[i])
			}
		default:
			b.WriteByte(c)
		}
	}
	if quote != 0 {
		return "", "", errors.New("a quote is not closed")
	}
	return b.String(), "", nil
}
