package escape

// Further parameters are ignored, and a larger value counts as the largest.
const (
	maxParams = 32
	maxValue  = 1<<16 - 1
)

// Params are the parts of a control sequence between CSI and its final byte.
type Params struct {
	Private, Intermediate byte // 0 if there is none
	N                     int
	Values                [maxParams]int  // the first is 0 if N is
	Colon                 [maxParams]bool // whether a colon came before the value
}

// Parse takes the parameters of a CSI token, and reports whether they are well formed.
func (p *Params) Parse(csi Token) (ok bool) {
	text := csi.Bytes[2 : len(csi.Bytes)-1]
	p.Private, p.Intermediate, p.N, p.Values[0] = 0, 0, 0, 0
	if len(text) > 0 && text[0] >= '<' {
		p.Private, text = text[0], text[1:]
	}
	if last := len(text) - 1; last >= 0 && text[last] < '0' {
		p.Intermediate, text = text[last], text[:last]
	}
	if len(text) > 0 {
		p.N = 1
	}
	for _, b := range text {
		switch {
		case b >= '0' && b <= '9':
			p.Values[p.N-1] = min(p.Values[p.N-1]*10+int(b-'0'), maxValue)
		case b != ';' && b != ':':
			return false
		case p.N == maxParams:
			return true
		default:
			p.Values[p.N], p.Colon[p.N] = 0, b == ':'
			p.N++
		}
	}
	return true
}

// Get returns parameter i, or otherwise if it is absent or 0.
func (p *Params) Get(i, otherwise int) int {
	if i >= p.N || p.Values[i] == 0 {
		return otherwise
	}
	return p.Values[i]
}
