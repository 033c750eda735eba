package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// braces calls yield with each of the words that brace expansion makes.
func (w *Walker) braces(word *syntax.Word, yield func([]syntax.WordPart)) {
	opening, size := 0, len(word.Parts)
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opening += strings.Count(lit.Value, "{")
			size += len(lit.Value)
		}
	}
	if opening == 0 {
		yield(word.Parts)
		return
	}
	// Splitting copies the word once for each level of braces.
	w.Spend(size / 4)
	w.SpendBytes(opening * size * 4)
	split := *word // a loop or a function walks the original again
	syntax.SplitBraces(&split)
	w.alternatives(split.Parts, yield)
}

func (w *Walker) alternatives(parts []syntax.WordPart, yield func([]syntax.WordPart)) {
	w.enter()
	defer w.leave()
	w.Spend(len(parts) / 4)
	for i, part := range parts {
		brace, ok := part.(*syntax.BraceExp)
		if !ok {
			continue
		}
		elems := brace.Elems
		if brace.Sequence {
			elems = w.sequence(elems)
		}
		for _, elem := range elems {
			w.alternatives(slices.Concat(parts[:i], elem.Parts, parts[i+1:]), yield)
		}
		return
	}
	yield(parts)
}

// sequence returns the members of a short range such as {0..2}. Otherwise the two
// ends stand for the rest, so that {1..100000} is cheap, and so are many ranges.
func (w *Walker) sequence(bounds []*syntax.Word) []*syntax.Word {
	const longest, earlySteps = 16, 1000
	first, _ := strconv.Atoi(bounds[0].Lit())
	last, _ := strconv.Atoi(bounds[1].Lit())
	if len(bounds) > 2 || w.steps > earlySteps || first < 0 || last < first || last-first >= longest ||
		strconv.Itoa(first) != bounds[0].Lit() || strconv.Itoa(last) != bounds[1].Lit() {
		return bounds[:2]
	}
	members := make([]*syntax.Word, last-first+1)
	for i := range members {
		members[i] = &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: strconv.Itoa(first + i)}}}
	}
	return members
}
