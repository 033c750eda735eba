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

// Read returns a file's text in UTF-8, with no byte order mark and with \n ending each line.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := ReadAll(file)
	if pathErr := new(os.PathError); err != nil && !errors.As(err, &pathErr) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

// ReadAll is Read for a stream.
func ReadAll(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxSize {
		return "", fmt.Errorf("the text is over the limit of %d MiB", maxSize>>20)
	}
	text := string(data)
	// PowerShell's > writes UTF-16.
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) {
		text = fromUTF16(data, binary.LittleEndian)
	} else if bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		text = fromUTF16(data, binary.BigEndian)
	}
	// Files that were joined have a mark at the start of each part.
	return strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text), nil
}

func fromUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
