package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/sys/unix"
)

// script runs bash on the client's side, where the host "w" is mia's login to shop.
func (s *server) script(text string) result {
	s.t.Helper()
	cmd := exec.Command("bash", "-euc", text)
	cmd.Dir, cmd.Env = s.t.TempDir(), clientPrograms(s)
	return run(s.t, cmd)
}

func (s *server) files(user string) *sftp.Client {
	s.t.Helper()
	client, err := sftp.NewClient(s.dial(user))
	must(s.t, err)
	return client
}

func TestTreesTravelWhole(t *testing.T) {
	t.Parallel()
	serve(t, quickExit).script(`
mkdir -p tree/'a dir'; head -c 3000000 /dev/urandom >tree/big; echo x >'tree/a dir/ü $x'; : >tree/empty; chmod 750 tree/big
for protocol in -s -O; do
	scp -qrp $protocol tree w:copy$protocol
	scp -qrp $protocol w:copy$protocol back$protocol
	diff -r tree back$protocol; test "$(stat -c '%a %Y' tree/big)" = "$(stat -c '%a %Y' back$protocol/big)"
done

export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com
ssh -n w git init -q --bare -b main repo.git
git -C tree init -q -b main; git -C tree add .; git -C tree commit -qm first; git -C tree push -q w:repo.git main
git clone -q w:repo.git clone; diff -r -x .git tree clone`).ok()
}

func TestSFTPStaysInsideTheSandbox(t *testing.T) {
	t.Parallel()
	s := serve(t, quickExit)
	s.ssh("mia", "shop", "ln -s "+s.path("berth.toml")+" out; ln -s ../../../../berth.toml up; ln -s /etc/hostname in").ok()
	files := s.files("coder")
	for _, path := range []string{"out", "up", s.path("berth.toml"), "/proc/1/root/etc/hostname"} {
		if _, err := files.Open(path); !os.IsNotExist(err) {
			t.Errorf("%s: %v", path, err)
		}
	}
	for _, path := range []string{"/usr/MARKER", "/proc/self/mem"} {
		if _, err := files.OpenFile(path, os.O_WRONLY|os.O_CREATE); err == nil {
			t.Errorf("%s can be written", path)
		}
	}
	read := func(path string) string {
		file, err := files.Open(path)
		must(t, err)
		defer file.Close()
		data := make([]byte, 8<<10)
		n, _ := file.Read(data)
		return string(data[:n])
	}
	equal(t, "a link inside", read("in"), "shop\n")
	contains(t, read("/proc/self/status"), "Uid:\t1000\t1000", "CapBnd:\t0000000000000000", "Seccomp:\t2")
	_, err := files.Create("MARKER-name")
	must(t, err)
	_, offered := files.HasExtension("limits@openssh.com")
	equal(t, "limits@openssh.com", offered, true)
	equal(t, "listed", len(having(s.berth("list", "--json").objects(), "kind", "sftp", "user", "coder")), 1)

	must(t, files.Close())
	s.recorded("event", "session.close", "kind", "sftp", "user", "coder", "reason", "exited")
	equal(t, "file names on record", strings.Contains(s.berth("audit", "show", "--json").ok()+s.log(), "MARKER"), false)
	s.ssh("mia", "shop", "-s", "other").fails(255, "subsystem request failed")
}

func TestSFTPNeedsNoProgramOfTheImage(t *testing.T) {
	t.Parallel()
	s := prepare(t, quickExit)
	// The daemon gets a mount namespace in which /usr is empty.
	program, err := os.Open(binary)
	must(t, err)
	defer program.Close()
	daemon := exec.Command("unshare", "-m", "sh", "-c", `mount -t tmpfs empty /usr && exec /proc/self/fd/3 serve --config "$0"`, s.path("berth.toml"))
	daemon.Env, daemon.ExtraFiles = s.command().Env, []*os.File{program}
	s.startWith(daemon)
	s.ssh("mia", "shop", "true").fails(125, "cannot start a shell: No such file")
	equal(t, "the file", s.script("echo data >f; scp -q f w:; scp -q w:f g; cat g").ok(), "data")
}

func TestAFailedTransferHarmsNoOtherFile(t *testing.T) {
	t.Parallel()
	s := serve(t, quickExit)
	shrinkHome(t, s)
	s.ssh("mia", "shop", "echo precious >other").ok()

	for _, upload := range []string{"scp -q big w:", "scp -qO big w:", "echo put big | sftp -qb- w", "rsync --inplace big w:"} {
		if r := s.script("head -c 3M /dev/zero >big; " + upload); r.code == 0 {
			t.Errorf("%s onto a full disk succeeded", upload)
		} else if r.stderr == "" && !strings.HasPrefix(upload, "rsync") { // rsync may kill its ssh before that prints the reason
			t.Errorf("%s onto a full disk gave no reason", upload)
		}
		s.ssh("mia", "shop", "rm -f big").ok()
	}

	// The daemon dies in the middle of an upload.
	file, err := s.files("mia").Create("partial")
	must(t, err)
	_, err = file.Write([]byte("first"))
	must(t, err)
	s.stop(syscall.SIGKILL)
	if _, err := file.Write([]byte("second")); err == nil {
		t.Error("the client saw no error")
	}
	s.start()
	equal(t, "the files", s.ssh("mia", "shop", "cat other partial").ok(), "precious\nfirst")
	eventually(t, "the SFTP server to end", func() bool { return len(s.processesOf(s.firstID("shop")+1000)) == 0 })
}

// shrinkHome gives shop a disk of one MiB.
func shrinkHome(t *testing.T, s *server) {
	t.Helper()
	s.ssh("mia", "shop", "true").ok()
	s.berth("workspace", "stop", "shop").ok()
	home, owner := s.home("shop"), int(s.firstID("shop"))+1000
	must(t, unix.Mount("tmpfs", home, "tmpfs", 0, "size=1m,mode=755"))
	t.Cleanup(func() { must(t, unix.Unmount(home, unix.MNT_DETACH)) })
	must(t, os.Chown(home, owner, owner))
}
