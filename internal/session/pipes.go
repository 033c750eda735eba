package session

import (
	"context"
	"io"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/bulk"
	"github.com/berth-ssh/berth/internal/console"
)

// ServeClient moves the bytes of an Awaited session, until it ends or ctx does, which
// means that the client has gone. Call it once.
func (s *Session) ServeClient(ctx context.Context, con *console.Console, who Typist) Outcome {
	if s.Kind == Terminal {
		return s.serveTerminal(ctx, con, who)
	}
	s.tell.Store(new(con.Say))
	con.Bind(s)
	con.Go(func() { s.forwardInput(con) })
	defer context.AfterFunc(ctx, s.disconnect)()

	var stderr sync.WaitGroup
	var changed [2]bool
	stderr.Go(func() { changed[1] = s.relay(con.Err, s.process.Streams().Stderr, unix.Stderr) })
	changed[0] = s.relay(con.Out, s.process.Streams().Stdout, unix.Stdout)
	stderr.Wait()
	close(s.delivered)
	<-s.done
	if changed[0] || changed[1] {
		con.Say("a secret in this output was replaced with [redacted:NAME]; to copy a file unchanged, use sftp, scp or rsync")
	}
	return s.outcome
}

// relay copies a stream until it ends or cannot be written, and reports whether it redacted anything.
func (s *Session) relay(to io.Writer, from io.Reader, stream int) bool {
	if s.hooks.Printed != nil {
		to = printer{to, stream, s.hooks.Printed}
	}
	redacted := s.secrets.NewWriter(to)
	_ = bulk.Copy(redacted, from) // a client that cannot be written to has gone, which ends the session
	_ = redacted.Flush()
	return redacted.Changed()
}

type printer struct {
	io.Writer
	stream  int
	printed func(int, []byte)
}

func (p printer) Write(output []byte) (int, error) {
	p.printed(p.stream, output)
	return p.Writer.Write(output)
}

// forwardInput also delivers what a client sent before it closed its channel, while the connection lasts.
func (s *Session) forwardInput(con *console.Console) {
	defer s.closeInput()
	defer context.AfterFunc(con.Connected, s.closeInput)()
	_ = bulk.Copy(&input{to: s.process.Streams().Stdin, decline: con.Decline}, con) // the client's input has only an end
}

// input drops what its command no longer takes.
type input struct {
	to      io.Writer
	decline func()
}

func (in *input) Write(p []byte) (int, error) {
	if _, err := in.to.Write(p); err != nil {
		in.to = io.Discard
		in.decline()
	}
	return len(p), nil
}

// RefuseOutput says that nobody reads the output any more: the command gets SIGPIPE, or a hangup on a terminal.
func (s *Session) RefuseOutput() {
	if s.Kind == Terminal {
		s.process.CloseOutput()
	} else {
		s.process.Streams().Stdout.Close()
	}
}
