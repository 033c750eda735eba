package egress

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/mdlayher/netlink"
	"github.com/mdlayher/netlink/nltest"
)

func FuzzParseSYN(f *testing.F) {
	packet := slices.Concat([]byte{0x45}, make([]byte, 15), []byte{192, 0, 2, 1, 0x80, 0, 0, 22})
	// The top bits of an attribute's type are flags.
	body := slices.Concat(make([]byte, generalHeaderSize), nltest.MustMarshalAttributes([]netlink.Attribute{
		{Type: attributeHeader | netlink.NetByteOrder, Data: []byte{0, 0, 0, 9, 8, 0, 3}}, {Type: attributePayload, Data: packet},
	}))
	if got, want := parseSYN(body), (syn{9, attempt{0x8000, netip.MustParseAddrPort("192.0.2.1:22")}}); got != want {
		f.Errorf("got %v, want %v", got, want)
	}
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		if s := parseSYN(body); !s.target.IsValid() && s.attempt != (attempt{}) {
			t.Errorf("half an attempt: %v", s)
		}
	})
}
