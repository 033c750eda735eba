package journal

import (
	"slices"
	"strings"
)

const hiddenMask = "[hidden input]"

// hiddenInput remembers the latest hidden answers, in memory only, because a program may print one back.
type hiddenInput struct {
	typing  []byte
	answers []string
}

func (h *hiddenInput) write(p []byte) {
	for _, b := range p {
		switch {
		case b == '\r' || b == '\n':
			h.end()
		case b == backspace || b == '\b':
			text := []rune(string(h.typing))
			h.typing = []byte(string(text[:max(0, len(text)-1)]))
		case b == control&'U' || b == control&'C':
			h.typing = nil
		case len(h.typing) < maxHiddenSize:
			h.typing = append(h.typing, b)
		}
	}
}

func (h *hiddenInput) end() {
	h.remember(string(h.typing))
	h.typing = nil
}

func (h *hiddenInput) remember(answer string) {
	if len(answer) >= minHiddenSize && !slices.Contains(h.answers, answer) {
		answer = strings.Clone(answer[:min(len(answer), maxHiddenSize)])
		h.answers = append(h.answers[max(0, len(h.answers)-maxHidden+1):], answer)
	}
}

func (h *hiddenInput) mask(text string) string {
	answers := append(slices.Clone(h.answers), string(h.typing))
	slices.SortFunc(answers, func(a, b string) int { return len(b) - len(a) }) // one may contain another
	var pairs []string
	for _, answer := range answers {
		if len(answer) >= minHiddenSize {
			pairs = append(pairs, answer, hiddenMask)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
