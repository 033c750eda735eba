package contract

import (
	"errors"
	"io"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/scrollback"
)

// lasting prints a line, and runs until something ends it.
const lasting = "echo up; exec sleep 300"

func workspacesLast(t *trial) {
	t.restart()
	t.has(t.backend.Names(), "shop")
	described := t.backend.Describe("shop")
	t.require(described.Creator == "mia" && described.Damage == "", "it is described as %+v", described)

	box := t.start("shop")
	t.run(box, "printf old >file")
	t.must(box.Stop())
	purge, err := t.backend.Delete("shop")
	t.must(err)
	t.must(purge(t.Context()))
	t.restart()
	t.has(t.backend.Names())
	t.must(t.backend.Create(backend.Workspace{Name: "shop", Created: time.Now()}))
	_, code := t.run(t.start("shop"), "cat file")
	t.require(code == 1, "a new workspace of the same name has the old one's file")
}

func commandsRun(t *trial) {
	output, code := t.run(t.start("shop"), "echo one; echo two; exit 3")
	t.require(output == "one\ntwo\n" && code == 3, "got %q and %d", output, code)
}

// awaitUp reads the line that lasting prints.
func (t *trial) awaitUp(p backend.Process) {
	t.Helper()
	_, err := io.ReadFull(p.Streams().Stdout, make([]byte, len("up\n")))
	t.must(err)
}

func processesEnd(t *trial) {
	box := t.start("shop")
	bySignal := func(p backend.Process) error { return p.Signal(syscall.SIGKILL) }
	for _, end := range []func(backend.Process) error{bySignal, backend.Process.Kill} {
		p := t.launch(box, backend.Command{ID: newID(), Text: lasting})
		t.awaitUp(p)
		t.must(end(p))
		exit, err := p.Wait()
		t.require(err == nil && exit.Signal == syscall.SIGKILL, "it ended with %+v, %v", exit, err)
		t.await("its last process to go", p.Gone())
		p.Close()
	}
}

func stopEndsEverything(t *trial) {
	box := t.start("shop")
	t.run(box, "printf kept >file")
	p := t.launch(box, backend.Command{ID: newID(), Text: lasting})
	defer p.Close()
	t.awaitUp(p)
	t.must(box.Stop())
	t.await("the container's end", box.Done())
	t.await("the process's end", p.Gone())
	_, err := box.Start(backend.Command{ID: newID(), Text: "exit 0"})
	t.require(errors.Is(err, backend.ErrStopped), "a start after the stop gave %v", err)
	t.restart()
	t.has(t.backend.Orphans())
	t.reads(t.start("shop"), "kept")
}

func (t *trial) reads(box backend.Container, want string) {
	t.Helper()
	got, _ := t.run(box, "cat file")
	t.require(got == want, "the file has %q, want %q", got, want)
}

func adoption(t *trial) {
	box := t.start("shop")
	options := scrollback.Options{Capacity: 1 << 20}
	p := t.launch(box, backend.Command{ID: newID(), Text: lasting, Output: &options})
	_, err := p.Output().Intake.Fill(p.Streams().Stdout)
	t.must(err)
	t.must(p.HandOver([]byte("first"), true))
	t.must(p.UpdateNote([]byte("second")))
	started := box.Started()
	t.restart(box)

	t.has(t.backend.Orphans(), "shop")
	box = t.own(t.backend.Adopt(t.Context(), "shop"))
	t.require(box.Started().Sub(started).Abs() < time.Second, "it started at %v, and now at %v", started, box.Started())
	adopted := box.Adopted()
	t.require(len(adopted) == 1 && string(adopted[0].Note()) == "second", "%d were adopted, or the note differs", len(adopted))
	t.require(len(box.Adopted()) == 0, "they were given twice")
	heir := adopted[0]
	defer heir.Close()
	t.must(heir.ResumeOutput(options))
	allowAll(heir)
	log, err := heir.Output().Acquire()
	t.must(err)
	defer heir.Output().Release()
	kept := make([]byte, 100)
	n, _ := log.Read(kept, 0)
	t.require(string(kept[:n]) == "up\n", "its output is %q", kept[:n])
	t.must(heir.Kill())
	t.await("the adopted process's end", heir.Gone())
}

func discarding(t *trial) {
	box := t.start("shop")
	t.run(box, "printf kept >file")
	t.restart(box)
	t.must(t.backend.Discard("shop"))
	t.restart()
	t.has(t.backend.Orphans())
	t.reads(t.start("shop"), "kept")
}

func refusedDial(t *trial) {
	_, err := t.start("shop").Dial("tcp", "127.0.0.1:9")
	t.require(errors.As(err, new(*backend.SocketError)), "got %v", err)
}
