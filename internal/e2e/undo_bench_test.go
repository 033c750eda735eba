package e2e

import (
	"fmt"
	"os/exec"
	"strconv"
	"testing"
	"time"
)

// makeTree writes files of 1 to 8 KiB that compress like source code, 20 in each directory.
const makeTree = `python3 -c '
import os, random, sys
random.seed(1)
words = ["%x" % random.getrandbits(32) for _ in range(4000)]
for n in range(int(sys.argv[1])):
    os.makedirs("tree/%d/%d" % (n // 1000, n // 20), exist_ok=True)
    open("tree/%d/%d/%d" % (n // 1000, n // 20, n), "w").write(" ".join(random.choices(words, k=random.randrange(110, 900))))
' `

// bigTrees has shop with 50,000 files and a checkpoint, small with 5,000, and off with 50,000 and checkpoints off.
func bigTrees(b *testing.B) *server {
	s := prepare(b, "")
	s.configure(`[users.ada]
role = "operator"
keys_file = "ada.pub"
[users.coder]
role = "agent"
keys_file = "coder.pub"
workspaces = ["*"]
[workspaces.off]
checkpoints = "off"
`)
	s.start()
	for workspace, files := range map[string]string{"shop": "50000", "small": "5000", "off": "50000"} {
		timed(b, s.client("coder", workspace, makeTree+files))
		timed(b, s.client("ada", workspace, "berth checkpoint list"))
	}
	sh(b, "sync")
	return s
}

// changeTen returns a function that appends to ten files of a tree on the host, other ones each time.
func changeTen(b *testing.B, home string, files int) func() {
	round := 0
	return func() {
		round++
		script := ""
		for i := range 10 {
			n := (round*37 + i*files/10) % files
			script += fmt.Sprintf("echo %d >>tree/%d/%d/%d;", round, n/1000, n/20, n)
		}
		sh(b, `cd "$1"; `+script, home)
	}
}

func (s *server) agentIn(workspace string) side {
	return side{client: func(args ...string) *exec.Cmd { return s.client("coder", workspace, args...) }, home: s.home(workspace)}
}

func BenchmarkCheckpoints(b *testing.B) {
	s := bigTrees(b)
	// It is timed from the host, with the start of the command's process, as git is.
	add := func(workspace string, files int) func() time.Duration {
		change := changeTen(b, s.home(workspace), files)
		return func() time.Duration {
			change()
			return timed(b, s.command("checkpoint", "add", "--workspace", workspace))
		}
	}
	b.Run("git", func(b *testing.B) {
		git := `export GIT_DIR="$0" GIT_WORK_TREE="$1"; cd "$1"; git add -Af && git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm .`
		repository, change := b.TempDir(), changeTen(b, s.home("off"), 50000)
		sh(b, `git init -q --bare "$1"`, repository)
		commit := func() time.Duration {
			change()
			return timed(b, exec.Command("sh", "-c", git, repository, s.home("off")))
		}
		commit()
		contest(b, 21, add("shop", 50000), commit)
	})
	b.Run("small-tree", func(b *testing.B) { contest(b, 51, add("shop", 50000), add("small", 5000)) })
	b.Run("no-change", func(b *testing.B) {
		contest(b, 501, overMaster(b, s.agentIn("shop")), overMaster(b, s.agentIn("off")))
	})
	b.Run("fork", func(b *testing.B) {
		copies := b.TempDir()
		n := 0
		settled := func(cmd *exec.Cmd) time.Duration {
			sh(b, "sync")
			return timed(b, cmd)
		}
		contest(b, 5, func() time.Duration {
			return settled(s.command("workspace", "fork", "shop", fmt.Sprint("fork-", n)))
		}, func() time.Duration {
			n++
			return settled(exec.Command("cp", "-a", s.home("shop"), fmt.Sprint(copies, "/", n)))
		})
	})
	b.Run("store", func(b *testing.B) {
		for b.Loop() {
			next := add("shop", 50000)
			for range 1000 {
				next()
			}
		}
		kib := func(dir string) float64 {
			n, err := strconv.ParseFloat(sh(b, `du -sk "$1" | cut -f1`, dir), 64)
			must(b, err)
			return n
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(kib(s.state+"/workspaces/shop/checkpoints")/kib(s.home("shop")), "ratio")
	})
	b.Run("stopped", func(b *testing.B) {
		sshd := openSSH(b, s, 61000, "")
		contest(b, 31, func() time.Duration {
			s.berth("workspace", "stop", "shop").ok()
			time.Sleep(100 * time.Millisecond) // the kernel takes a namespace apart in the background
			return timed(b, s.client("coder", "shop", "-o", sameKex, "true"))
		}, func() time.Duration { return timed(b, sshd.client("-o", sameKex, "true")) })
	})
	b.Run("configure-and-make", func(b *testing.B) {
		contest(b, 5, builder(b, s.agentIn("shop")), builder(b, s.agentIn("off")))
	})
}
