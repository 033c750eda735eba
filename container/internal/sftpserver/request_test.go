package sftpserver

import (
	"bufio"
	"bytes"
	"strings"
	"testing"
)

// FuzzParseRequest parses and never runs, so no input can reach a file.
func FuzzParseRequest(f *testing.F) {
	const h = "\x00\x00\x00\x01"
	f.Add(frame(typeInit, 3))
	f.Add(frame(typeOpen, 1, "f", create, uint32(everyAttr|attrExtended), zero, 1, 2, 0o644, 3, 4, 1, "name", "value"))
	f.Add(append(frame(typeWrite, 1, h, zero, "data"), frame(typeRead, 2, h, zero, 10)...))
	f.Add(frame(typeRename, 1, "a\x00", "\xff"))
	f.Add(frame(typeExtended, 1, "copy-data", h, zero, zero, h, zero))
	f.Add([]byte("\xff\xff\xff\xff"))
	for _, e := range extensions {
		f.Add(frame(typeExtended, 1, e.name, h, ""))
	}
	buf := make([]byte, maxPacket)
	f.Fuzz(func(t *testing.T, stream []byte) {
		for in := bufio.NewReader(bytes.NewReader(stream)); ; {
			packet, err := readPacket(in, buf)
			if err != nil {
				return
			}
			_ = parseInit(packet)
			var r request
			op, err := parseRequest(packet, &r)
			if err != nil {
				return
			}
			text := r.path + r.newPath + r.user
			if op.run == nil || strings.Contains(text, "\x00") || len(text)+len(r.data)+len(r.uids)+len(r.gids) > len(packet) {
				t.Fatalf("%q parsed as %+v", packet, r)
			}
		}
	})
}
