package screen

import (
	"strconv"

	"github.com/berth-ssh/berth/internal/escape"
)

// A color is 0 for the default, or else one of these kinds plus its value.
// They stay apart because a client may support only the simpler ones.
type color uint32

const (
	basicColor   color = 1 << 24 // 0 to 15
	paletteColor color = 2 << 24
	directColor  color = 3 << 24
	colorValue   color = 1<<24 - 1
)

type style struct {
	fg, bg, underlineColor color
	attributes             uint16 // bit n for SGR n up to 9, and overline
	underline              uint16 // n of SGR 4:n
}

const (
	overline     = 1 << 10
	maxUnderline = 5
)

// apply is SGR.
func (s *style) apply(p *escape.Params) {
	for i := 0; i < max(p.N, 1); {
		code, next := p.Values[i], i+1
		for next < p.N && p.Colon[next] {
			next++
		}
		subs := p.Values[i+1 : next]
		switch code {
		case 0:
			*s = style{}
		case 1, 2, 3, 5, 6, 7, 8, 9:
			s.attributes |= 1 << code
		case 4:
			s.underline = 1
			if len(subs) > 0 {
				s.underline = uint16(min(subs[0], maxUnderline))
			}
		case 21:
			s.underline = 2
		case 22:
			s.attributes &^= 1<<1 | 1<<2
		case 23, 27, 28, 29:
			s.attributes &^= 1 << (code - 20)
		case 24:
			s.underline = 0
		case 25:
			s.attributes &^= 1<<5 | 1<<6
		case 30, 31, 32, 33, 34, 35, 36, 37:
			s.fg = basicColor | color(code-30)
		case 40, 41, 42, 43, 44, 45, 46, 47:
			s.bg = basicColor | color(code-40)
		case 90, 91, 92, 93, 94, 95, 96, 97:
			s.fg = basicColor | color(code-90+8)
		case 100, 101, 102, 103, 104, 105, 106, 107:
			s.bg = basicColor | color(code-100+8)
		case 39, 49, 59:
			*s.colorOf(code) = 0
		case 38, 48, 58:
			if len(subs) == 0 {
				next += s.colorOf(code).parse(p.Values[next:p.N])
				break
			}
			if len(subs) > 4 && subs[0] == 2 { // ITU T.416 has a colour space here
				subs = []int{2, subs[2], subs[3], subs[4]}
			}
			s.colorOf(code).parse(subs)
		case 53:
			s.attributes |= overline
		case 55:
			s.attributes &^= overline
		}
		i = next
	}
}

func (s *style) colorOf(code int) *color {
	switch code / 10 {
	case 3:
		return &s.fg
	case 4:
		return &s.bg
	}
	return &s.underlineColor
}

// parse sets c from 5;n or 2;r;g;b and returns how many values that took.
func (c *color) parse(v []int) int {
	switch {
	case len(v) >= 2 && v[0] == 5:
		*c = paletteColor | color(v[1]&0xff)
		return 2
	case len(v) >= 4 && v[0] == 2:
		*c = directColor | color(v[1]&0xff<<16|v[2]&0xff<<8|v[3]&0xff)
		return 4
	}
	return len(v)
}

// appendSGR adds the sequence that sets s, whatever was set before.
func (s style) appendSGR(b []byte) []byte {
	b = append(b, "\x1b[0"...)
	for code := range 10 {
		if s.attributes&(1<<code) != 0 {
			b = appendParam(b, ';', code)
		}
	}
	if s.attributes&overline != 0 {
		b = append(b, ";53"...)
	}
	if s.underline > 0 {
		b = append(b, ";4"...)
	}
	if s.underline > 1 {
		b = appendParam(b, ':', int(s.underline))
	}
	b = s.fg.appendParams(b, 30, ';')
	b = s.bg.appendParams(b, 40, ';')
	// With colons, a terminal that lacks SGR 58 does not take its values for attributes.
	return append(s.underlineColor.appendParams(b, 50, ':'), 'm')
}

func (c color) appendParams(b []byte, base int, separator byte) []byte {
	v := int(c & colorValue)
	switch c &^ colorValue {
	case basicColor:
		return appendParam(b, ';', base+v%8+v/8*60)
	case paletteColor:
		return appendParam(append(appendParam(b, ';', base+8), separator, '5'), separator, v)
	case directColor:
		b = append(appendParam(b, ';', base+8), separator, '2')
		if separator == ':' {
			b = append(b, ':')
		}
		for _, shift := range [...]int{16, 8, 0} {
			b = appendParam(b, separator, v>>shift&0xff)
		}
	}
	return b
}

func appendParam(b []byte, separator byte, n int) []byte {
	return strconv.AppendInt(append(b, separator), int64(n), 10)
}
