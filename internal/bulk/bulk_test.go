package bulk

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
)

// ragged returns reads of every size, from one byte to more than a buffer.
type ragged struct {
	io.Reader
	*rand.Rand
}

func (r ragged) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(len(p), 1+r.IntN(1<<r.IntN(20)))])
}

func TestEveryByteArrivesInOrder(t *testing.T) {
	data := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	out, in := io.Pipe()
	random := rand.New(rand.NewPCG(1, 2))
	go func() { _ = Copy(NewWriter(in), ragged{NewReader(ragged{bytes.NewReader(data), random}), random}) }()
	got := make([]byte, len(data))
	if _, err := io.ReadFull(out, got); err != nil || !bytes.Equal(got, data) {
		t.Error("the bytes differ", err)
	}
}

func TestAWriterThatNobodyReadsHoldsTwoBuffersAndThenFails(t *testing.T) {
	out, in := io.Pipe()
	go func() {
		_, _ = out.Read(make([]byte, 1))
		out.Close()
	}()
	if n, err := NewWriter(in).Write(make([]byte, 4*Size)); n > 2*Size || !errors.Is(err, io.ErrClosedPipe) {
		t.Error(n, err)
	}
}
