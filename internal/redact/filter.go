package redact

import (
	"encoding/binary"
	"math/bits"
)

// Wherever a value starts, its first MinLength bytes contain one of the grams
// that are sampled every step bytes.
const (
	gram       = 4
	step       = MinLength - gram + 1
	filterBits = 14
)

// A filter rules out nearly every position at which no secret starts.
type filter struct {
	// Bit i of offsets[hash(g)] says that some value has the gram g at offset i.
	offsets [1 << filterBits]uint8
	// short is set by a value under MinLength, which sampling could miss.
	short bool
}

func hash(p []byte) uint32 {
	return binary.LittleEndian.Uint32(p) * 0x9e3779b1 >> (32 - filterBits)
}

func (f *filter) add(value string) {
	if len(value) < MinLength {
		f.short = true
		return
	}
	for i := range step {
		f.offsets[hash([]byte(value[i:i+gram]))] |= 1 << i
	}
}

// next returns the first position, from at on, where a value might start.
// That includes those too near the end of text to tell.
func (f *filter) next(text []byte, at int) int {
	if f.short {
		return at
	}
	for ; at+MinLength <= len(text); at += step {
		if found := f.offsets[hash(text[at+step-1:at+MinLength])]; found != 0 {
			return at + step - bits.Len8(found)
		}
	}
	return at
}
