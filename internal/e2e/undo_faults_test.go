package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// rewrite makes each of 200 files say the same new thing, after noise that fills the store.
const rewrite = `mkdir -p tree; cd tree; head -c 200k /dev/urandom >noise; word=$RANDOM$RANDOM; for i in {1..200}; do echo $word >f$i; done`

// restoresAll brings each listed checkpoint back, which reads all of it, and checks those that are known by name.
func (s *server) restoresAll(known map[string]string) {
	s.t.Helper()
	for _, c := range s.checkpoints() {
		s.ssh("mia", "shop", "berth restore "+c.text("id")).ok()
		if want, ok := known[c.text("name")]; ok {
			equal(s.t, "the files of "+c.text("name"), s.ssh("mia", "shop", treeState).ok(), want)
		}
		s.ssh("mia", "shop", "berth checkpoint remove "+c.text("id")).ok()
	}
}

func TestFaultTheDaemonIsKilledAmongCheckpoints(t *testing.T) {
	t.Parallel()
	kills, seed := setting("BERTH_KILLS", 4), setting("BERTH_SEED", 1)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	s := serve(t, "")
	known := map[string]string{}
	for i := range kills {
		name := fmt.Sprint("state-", i)
		s.ssh("coder", "shop", rewrite).ok()
		// A restore that is killed can leave the file that it was writing, which no checkpoint holds.
		known[name] = s.ssh("mia", "shop", "rm -f tree/.berth-restoring; "+treeState).ok()
		s.ssh("mia", "shop", "berth checkpoint add --name "+name).ok()

		var load sync.WaitGroup
		steps := []string{rewrite, "berth undo", rewrite, "berth restore state-0", "berth checkpoint add"}
		first := random.IntN(len(steps))
		load.Go(func() {
			for n := first; ; n++ {
				step := steps[n%len(steps)]
				client := s.client(map[bool]string{true: "coder", false: "mia"}[step == rewrite], "shop", step)
				if _ = client.Run(); client.ProcessState.ExitCode() == 255 {
					return
				}
			}
		})
		time.Sleep(time.Duration(random.Int64N(int64(400 * time.Millisecond)))) // the moment is the fault
		s.stop(syscall.SIGKILL)
		load.Wait()
		s.start()
		s.berth("workspace", "stop", "shop").ok() // which ends a command that was left running
	}
	names := 0
	for _, c := range s.checkpoints() {
		names += min(len(c.text("name")), 1)
	}
	equal(t, "named checkpoints", names, kills)
	s.restoresAll(known)
	s.stop(syscall.SIGINT)
	s.balanced()
}

func TestFaultTheDiskFillsAmongCheckpoints(t *testing.T) {
	t.Parallel()
	s := prepare(t, "[agents]\napproval_wait = \"0s\"\n"+withStandIns)
	must(t, os.Mkdir(s.state, 0o700))
	must(t, unix.Mount("tmpfs", s.state, "tmpfs", 0, "size=32m"))
	t.Cleanup(func() { must(t, unix.Unmount(s.state, unix.MNT_DETACH)) })
	s.start()
	s.installStandIns()
	s.ssh("coder", "shop", rewrite).ok()
	known := map[string]string{"start": s.ssh("mia", "shop", treeState).ok()}
	s.ssh("mia", "shop", "berth checkpoint add --name start").ok()

	// Each round leaves a little more room, so that the disk fills at another step.
	filler, failures := filepath.Join(s.state, "filler"), 0
	for room := 0; room < 400; room += 8 + room/2 {
		s.ssh("mia", "shop", rewrite+"; rm -f noise; head -c 100k /dev/urandom >other").ok()
		sh(t, `head -c 32M /dev/zero >"$1" || truncate -s "<$(($(stat -c %s "$1") - $2 * 1024))" "$1"`, filler, fmt.Sprint(room))
		if room == 0 {
			s.ssh("coder", "shop", "rm -rf tree").fails(126, "no checkpoint covers it", "disk is full")
		}
		for _, command := range []string{"berth checkpoint add", "berth restore start"} {
			if r := s.ssh("mia", "shop", command); r.code != 0 {
				failures++
				contains(t, r.stderr, "disk is full")
			}
		}
		must(t, os.Remove(filler))
	}
	equal(t, "some found no room", failures > 0, true)
	s.stop(syscall.SIGKILL)
	s.start()
	s.restoresAll(known)
}

func TestFaultAStoredObjectIsDamaged(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.ssh("mia", "shop", "echo old >a; head -c 1M /dev/urandom >z").ok()
	s.ssh("coder", "shop", "echo new | tee a z").ok()
	s.checkpoints()
	sh(t, `printf damage | dd of="$(find "$1" -type f -size +1000k)" bs=1 seek=500000 conv=notrunc status=none`, s.storage("shop")+"/checkpoints")
	s.ssh("mia", "shop", "berth undo").fails(1, "damaged")
	equal(t, "the files", strings.Fields(s.ssh("mia", "shop", "cat a z").ok())[0], "new")
	s.ssh("mia", "shop", "berth undo --path a").ok()
	equal(t, "what is whole", s.ssh("mia", "shop", "cat a z").ok(), "old\nnew")
}
