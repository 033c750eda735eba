package screen

import "bytes"

// A History collects the lines that leave the top of the primary screen, as
// text and SGR. Wrapped lines are joined, for the client to wrap at its width.
type History struct {
	painter
	limit    int
	switched bool
}

// KeepHistory starts collecting. Beyond limit bytes, the older half is dropped.
func (s *Screen) KeepHistory(limit int) *History {
	s.history = &History{painter: painter{clusters: &s.clusters}, limit: limit}
	return s.history
}

// Bytes returns the lines, the last of them ended too.
func (h *History) Bytes() []byte {
	if len(h.out) > 0 && h.out[len(h.out)-1] != '\n' {
		h.endLine()
	}
	return h.out
}

// Switched reports whether the output entered or left the alternate screen.
func (h *History) Switched() bool { return h.switched }

func (h *History) noteSwitch() {
	if h != nil {
		h.switched = true
	}
}

func (h *History) add(lines []*line) {
	if h == nil {
		return
	}
	for _, l := range lines {
		h.cells(l.used())
		if !l.wrapped {
			h.endLine()
		}
	}
	if len(h.out) <= h.limit {
		return
	}
	if _, rest, ok := bytes.Cut(h.out[len(h.out)-h.limit/2:], []byte("\n")); ok {
		h.out = append(h.out[:0], rest...)
	} else {
		h.clear()
	}
}

func (h *History) endLine() {
	h.setPen(style{})
	h.text("\r\n")
}

func (h *History) clear() {
	if h != nil {
		h.out, h.pen = h.out[:0], style{}
	}
}
