package volume

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestCopyKeepsWhatCpKeeps(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, `mkdir -p outside from/a/b from/empty; cd from
		echo text >a/file; ln a/file a/b/same; ln a/file same; : >nothing; head -c 9000000 /dev/urandom >large
		ln -s ../outside link; ln -s missing dangling; ln dangling dangling2; mkfifo fifo
		echo middle | dd of=sparse bs=1M seek=8 status=none; truncate -s 16M sparse
		[ $(id -u) != 0 ] || chown -hR 1234:5678 .
		chmod 6750 a/file; chmod 1777 empty; chmod 2750 a .; touch -hd '2001-02-03 04:05:06.789' a a/file link .`)
	attributes := unix.Setxattr(dir+"/from/a/file", "user.note", []byte("kept"), 0) == nil
	if err := new(Volume).Copy(t.Context(), dir+"/from", dir+"/to"); err != nil {
		t.Fatal(err)
	}
	const describe = `find . -printf '%p %y %m %U:%G %n %T@ %l\n' | sort; find . -type f -exec cksum {} + | sort`
	if got, want := sh(t, dir+"/to", describe), sh(t, dir+"/from", describe); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if got := sh(t, dir, `ls; find to/sparse -printf '%k' | grep -Ex '[0-9]{1,3}' >/dev/null`); got != "from\noutside\nto\n" {
		t.Errorf("beside the copy: %s", got)
	}
	note := make([]byte, len("kept"))
	if _, err := unix.Getxattr(dir+"/to/same", "user.note", note); attributes && string(note) != "kept" {
		t.Errorf("the attribute is %q: %v", note, err)
	}
}

// endsAt is a context that ends once a file has content.
type endsAt struct {
	context.Context
	path string
}

func (e endsAt) Err() error {
	if info, err := os.Stat(e.path); err == nil && info.Size() > 0 {
		return context.Canceled
	}
	return nil
}

func TestCopyStopsWithinAFile(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "mkdir from; head -c 9000000 /dev/zero >from/private")
	err := new(Volume).Copy(endsAt{context.Background(), dir + "/to/private"}, dir+"/from", dir+"/to")
	if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "private") {
		t.Errorf("got %v", err)
	}
	if info, err := os.Stat(dir + "/to/private"); err != nil || info.Size() > copyChunk {
		t.Errorf("it went on: %v, %v", info, err)
	}
}
