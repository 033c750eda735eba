// Package textfile reads small text files as editors on any system save them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
)

// maxSize is far above any configuration or key file.
const maxSize = 4 << 20

// Read returns a file's text, as Decode gives it.
func Read(path string) (string, error) {
	data, err := ReadBytes(path)
	return Decode(data), err
}

// ReadBytes returns a file as it is, within the limit on size.
func ReadBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readLimited(file)
	if pathErr := new(os.PathError); err != nil && !errors.As(err, &pathErr) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return data, err
}

// ReadAll is Read for a stream.
func ReadAll(r io.Reader) (string, error) {
	data, err := readLimited(r)
	return Decode(data), err
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if len(data) > maxSize {
		return nil, fmt.Errorf("the text is over the limit of %d MiB", maxSize>>20)
	}
	return data, err
}

// Decode gives text in UTF-8, with no byte order mark and with \n ending each line.
func Decode(data []byte) string {
	text := string(data)
	// PowerShell's > writes UTF-16.
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) {
		text = fromUTF16(data, binary.LittleEndian)
	} else if bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		text = fromUTF16(data, binary.BigEndian)
	}
	// Files that were joined have a mark at the start of each part.
	return strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text)
}

func fromUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
