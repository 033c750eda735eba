package scrollback

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/berth-ssh/berth/internal/terminal"
)

// Copy is New, for a Buffer that goes on from what terminal.Log.WriteTo has written of another. It replaces any file at path.
// complete is asked when that has been read, and its error leaves that file as it was.
func Copy(path string, options Options, from io.Reader, complete func() error) (b *Buffer, err error) {
	partial := path + ".part"
	_ = os.Remove(partial) // which a daemon that died here has left
	b = newBuffer(partial, options)
	file, err := b.create()
	if err != nil {
		return nil, err
	}
	defer os.Remove(partial)
	if err := errors.Join(copySparse(file, io.LimitReader(from, terminal.MaxFile(options.Capacity))), complete()); err != nil {
		file.Close()
		return nil, err
	}
	if err := b.open(file, options); err != nil {
		return nil, err
	}
	if options.OnDisk {
		b.path, err = path, os.Rename(partial, path)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Buffer) open(file *os.File, options Options) (err error) {
	b.log, err = terminal.OpenLog(file)
	if err != nil {
		return err
	}
	return b.openIntake(options)
}

// copySparse leaves holes where the original has them, since most of a terminal's file is one.
func copySparse(to *os.File, from io.Reader) error {
	var piece, zeros [32 << 10]byte
	for size := int64(0); ; {
		n, err := io.ReadFull(from, piece[:])
		if !bytes.Equal(piece[:n], zeros[:n]) {
			if _, err := to.WriteAt(piece[:n], size); err != nil {
				return err
			}
		}
		size += int64(n)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return to.Truncate(size)
		}
		if err != nil {
			return err
		}
	}
}
