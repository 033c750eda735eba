package sshd

import (
	"io"
	"net"
	"testing"
	"time"
)

func TestAKeyAfterAnUploadArrives(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	defer time.AfterFunc(time.Minute, func() { server.Close() }).Stop()

	g := &gatherer{conn: server.(*net.TCPConn)}
	for range 3 {
		go client.Write(make([]byte, gatherAfter-g.streak)) //nolint:errcheck // the read would fail
		if _, err := io.ReadFull(g, make([]byte, gatherAfter-g.streak)); err != nil || g.streak < gatherAfter {
			t.Fatalf("not gathering after %d bytes: %v", g.streak, err)
		}
		time.AfterFunc(gatherPatience/4, func() { _, _ = client.Write([]byte("k")) })
		key := make([]byte, 2)
		if n, err := g.Read(key); string(key[:n]) != "k" {
			t.Fatalf("read %q: %v", key[:n], err)
		}
		time.AfterFunc(4*gatherPatience, func() { _, _ = client.Write([]byte("l")) })
		if n, err := g.Read(key); string(key[:n]) != "l" {
			t.Fatalf("after a pause, read %q: %v", key[:n], err)
		}
	}
}
