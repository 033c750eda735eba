package sftpserver

import (
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pkg/sftp"
)

func randomContent() string {
	content := make([]byte, 3<<20+17)
	rand.Read(content)
	return string(content)
}

// program prepares one of OpenSSH's clients, with this server behind it. The
// client returned is only a view of the directory that both of them work in.
func program(t *testing.T, name string, args ...string) (*exec.Cmd, *client) {
	if _, err := exec.LookPath(name); err != nil {
		t.Skip(err)
	}
	cmd := command(t, name, append([]string{"-D", self()}, args...)...)
	return cmd, &client{T: t, home: cmd.Dir}
}

func TestOpenSSHsClient(t *testing.T) {
	cmd, c := program(t, "sftp", "-b-")
	content := randomContent()
	c.put("big", content)
	c.put("resumed", content[:1000])
	c.mkdir("tree/branch")
	c.put("tree/branch/leaf", "leaf")
	cmd.Stdin = strings.NewReader(`pwd
		put -fp big up
		reput big resumed
		cp up copy
		rename copy moved
		get moved down
		-rmdir up
		ln -s up soft
		ln up hard
		chmod 600 hard
		put -r tree uploaded
		get -r uploaded downloaded
		ls -l u*
		df -i
	`)
	output, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "directory: "+c.home+"\n") {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, name := range []string{"up", "resumed", "down", "soft", "hard"} {
		equal(c, c.get(name), content)
	}
	equal(c, must(os.Readlink(c.path("soft"))), "up")
	equal(c, c.lstat("up").Mode&0o777, 0o600)
	equal(c, c.get("downloaded/branch/leaf"), "leaf")
}

func TestPkgSFTPsClient(t *testing.T) {
	cmd := command(t, self())
	in, out := must(cmd.StdoutPipe()), must(cmd.StdinPipe())
	check(cmd.Start())
	remote := must(sftp.NewClientPipe(in, out, sftp.UseConcurrentWrites(true)))
	defer func() {
		remote.Close()
		equal(t, cmd.Wait(), nil)
	}()

	content := randomContent()
	check(remote.MkdirAll("a/b"))
	file := must(remote.Create("a/b/f"))
	must(file.ReadFrom(strings.NewReader(content)))
	check(file.Sync())
	must(file.Seek(0, io.SeekStart))
	var back strings.Builder
	must(file.WriteTo(&back))
	check(file.Close())
	equal(t, back.String(), content)
	equal(t, must(remote.ReadDir("a/b"))[0].Size(), int64(len(content)))
	check(remote.RemoveAll("a"))
	equal(t, len(must(os.ReadDir(cmd.Dir))), 0)
}
