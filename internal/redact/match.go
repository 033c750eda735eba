package redact

type secret struct {
	value, label string
	// overlap[i] is the length of the common prefix of value and value[i:].
	overlap []int32
}

// A span is a part of the text that is known to equal the start of a value.
type span struct{ from, to int }

// matchAt returns the longest secret that starts at text[at], and whether the
// text ends inside one that starts there. known has a span for each secret,
// and at must grow from call to call.
func (s *Set) matchAt(text []byte, at int, known []span) (found *secret, open bool) {
	for i := range s.secrets {
		c := &s.secrets[i]
		if c.value[0] != text[at] {
			continue
		}
		switch n := c.agreement(text, at, &known[i]); {
		case n < len(c.value):
			open = open || at+n == len(text)
		case found == nil || n > len(found.value):
			found = c
		}
	}
	return found, open
}

// agreement returns the length of the common prefix of text[at:] and the value.
// This is the Z algorithm: what lies within known is looked up rather than
// compared again, so that near misses of a long value cost linear time in all.
func (c *secret) agreement(text []byte, at int, known *span) int {
	n := 0
	if at < known.to {
		n = known.to - at
		if overlap := int(c.overlap[at-known.from]); overlap < n {
			return overlap
		}
	}
	const stride = 64 // compared at once, since a caller may pass a long held part again and again
	limit := min(len(c.value), len(text)-at)
	for n+stride <= limit && string(text[at+n:at+n+stride]) == c.value[n:n+stride] {
		n += stride
	}
	for n < limit && text[at+n] == c.value[n] {
		n++
	}
	*known = span{at, at + n}
	return n
}

func overlaps(value string) []int32 {
	c := secret{value: value, overlap: make([]int32, len(value))}
	c.overlap[0] = int32(len(value))
	text := []byte(value)
	var known span
	for i := 1; i < len(text); i++ {
		c.overlap[i] = int32(c.agreement(text, i, &known))
	}
	return c.overlap
}
