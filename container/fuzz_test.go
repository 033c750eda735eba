package container

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// Whatever a guest sends, the daemon lets go of it, and believes no note that it did not sign.
func FuzzGuestMessages(f *testing.F) {
	f.Add(`{"kept":{"id":"old","status":9,"note":"AAAA"}}` + "\n" + `{"started":{"id":"asked"}}` + "\n" + `{"exited":{"id":"asked","status":256}}`)
	f.Add(`{"kept":{"id":"../x","names":["gate"]}}` + "\n" + `{"exited":{"id":"old"}}` + "\n" + `{"hello":{"version":2}}`)
	f.Fuzz(func(t *testing.T, frames string) {
		ends := socketPair(t)
		r := &Runtime{}
		r.id.Store(new("fuzz"))
		c := r.newContainer("fuzz", record{NoteKey: "key"})
		c.guest = wire.New(ends[0])
		asked := c.newProcess("asked")
		c.processes[asked.id] = asked
		go func() {
			defer ends[1].Close()
			for frame := range strings.SplitSeq(frames, "\n") {
				_, _ = ends[1].Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
			}
		}()
		_ = c.receiveKept()
		c.listen()
		<-asked.Gone()
		for _, adopted := range c.Adopted() {
			if adopted.Note != nil || strings.Contains(adopted.id, "/") {
				t.Errorf("adopted %q with the note %q", adopted.id, adopted.Note)
			}
			adopted.Close()
		}
	})
}
