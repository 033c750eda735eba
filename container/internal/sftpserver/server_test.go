package sftpserver

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestOffersOpenSSHsExtensions(t *testing.T) {
	onBoth(t, func(c *client) {
		for _, e := range extensions {
			equal(c, c.offers[e.name], e.version)
		}
	})
}

func TestUnknownRequestsAreRefused(t *testing.T) {
	c := connect(t)
	c.expect(codeUnsupported, typeExtended, "unknown@example.com", "argument")
	for _, packetType := range []byte{0, typeInit, typeSymlink + 1, typeStatus, 255} {
		c.expect(codeUnsupported, packetType)
	}
}

func TestEndOfInputBetweenPacketsIsClean(t *testing.T) {
	equal(t, Serve(strings.NewReader(""), io.Discard, false), nil)
	equal(t, Serve(bytes.NewReader(frame(typeInit, 6)), io.Discard, false), nil)
}

func TestBadPacketsEndTheSession(t *testing.T) {
	t.Chdir(t.TempDir())
	hello, mkdir := string(frame(typeInit, 3)), string(frame(typeMkdir, 1, "d", 0))
	for name, input := range map[string]string{
		"no init":          mkdir,
		"text":             "Welcome!\n",
		"empty packet":     hello + "\x00\x00\x00\x00" + mkdir,
		"cut in length":    hello + mkdir[:2],
		"cut after length": hello + mkdir[:4],
		"cut in body":      hello + mkdir[:len(mkdir)-1],
		"too long":         hello + string(frame(typeMkdir, 1, "d", 0, strings.Repeat("x", maxPacket))),
		"huge":             hello + "\xff\xff\xff\xff",
		"missing field":    hello + string(frame(typeMkdir, 1, "d", attrMode)),
		"string overruns":  hello + string(frame(typeMkdir, 1, -1)),
		"NUL in path":      hello + string(frame(typeMkdir, 1, "d\x00e", 0)),
		"endless pairs":    hello + string(frame(typeMkdir, 1, "d", uint32(attrExtended), -1)),
		"ragged IDs":       hello + string(frame(typeExtended, 1, "users-groups-by-id@openssh.com", "123", "")),
	} {
		if Serve(strings.NewReader(input), io.Discard, false) == nil {
			t.Errorf("%s: no error", name)
		}
		if len(must(os.ReadDir("."))) > 0 {
			t.Fatalf("%s: the request took effect", name)
		}
	}
}

func TestBrokenOutputEndsTheSession(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	equal(t, errors.Is(Serve(bytes.NewReader(frame(typeInit, 3)), writer, false), io.ErrClosedPipe), true)
}

func TestDroppedClientLeavesNoDescriptor(t *testing.T) {
	t.Chdir(t.TempDir())
	before := len(must(os.ReadDir("/proc/self/fd")))
	input := slices.Concat(frame(typeInit, 3), frame(typeOpen, 1, "f", create, 0), frame(typeOpendir, 2, "."),
		frame(typeWrite, 3, "\x00\x00\x00\x00", zero, "whole"), frame(typeWrite, 4, "\x00\x00\x00\x00", zero, "partial"))
	equal(t, errors.Is(Serve(bytes.NewReader(input[:len(input)-1]), io.Discard, false), io.ErrUnexpectedEOF), true)
	equal(t, string(must(os.ReadFile("f"))), "whole")
	equal(t, len(must(os.ReadDir("/proc/self/fd"))), before)
}
