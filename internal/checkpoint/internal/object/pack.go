package object

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
)

// A pack is two files. N.pack has objects end to end, and N.index has a record for each. Both only grow,
// and a record is written only when its object is on the disk. So a crash leaves at worst some unused bytes.
type pack struct {
	// path lacks the suffix.
	path   string
	number int
	size   int64
	// keys is all that is held in memory: for each record, the first four bytes of its ID and then its position, sorted.
	keys []uint64
	// data and index are nil while the pack is closed.
	data, index *os.File
}

const (
	dataSuffix  = ".pack"
	indexSuffix = ".index"
	// A pack is small enough to be written anew when a part of it is no longer needed.
	maxPackSize    = 32 << 20
	maxPackObjects = 16 << 10

	recordSize    = len(ID{}) + 8
	compressedBit = 1 << 31
)

type record struct {
	id             ID
	offset, length uint32
	compressed     bool
}

func (r record) append(to []byte) []byte {
	if r.compressed {
		r.length |= compressedBit
	}
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(append(to, r.id[:]...), r.offset), r.length)
}

func parseRecord(from []byte) record {
	length := binary.BigEndian.Uint32(from[recordSize-4:])
	return record{ID(from), binary.BigEndian.Uint32(from[len(ID{}):]), length &^ compressedBit, length&compressedBit != 0}
}

// space is what the object takes in both files.
func (r record) space() int64 { return int64(r.length) + int64(recordSize) }

func keyOf(id ID, position int) uint64 {
	return uint64(binary.BigEndian.Uint32(id[:]))<<32 | uint64(position)
}

func (p *pack) space() int64 { return p.size + int64(len(p.keys)*recordSize) }

func (p *pack) records() (all []record, err error) {
	data, err := os.ReadFile(p.path + indexSuffix)
	for ; len(data) >= recordSize; data = data[recordSize:] {
		all = append(all, parseRecord(data))
	}
	return all, ifPresent(err)
}

func (p *pack) load() error {
	info, err := os.Stat(p.path + dataSuffix)
	if err != nil {
		return err
	}
	records, err := p.records()
	p.size, p.keys = info.Size(), nil
	p.learn(records)
	return err
}

// learn takes in the records that follow the known ones.
func (p *pack) learn(records []record) {
	for _, r := range records {
		p.keys = append(p.keys, keyOf(r.id, len(p.keys)))
	}
	slices.Sort(p.keys)
}

// candidates returns the keys that may be those of an ID.
func (p *pack) candidates(id ID) []uint64 {
	first, _ := slices.BinarySearch(p.keys, keyOf(id, 0))
	end := first
	for end < len(p.keys) && p.keys[end]>>32 == keyOf(id, 0)>>32 {
		end++
	}
	return p.keys[first:end]
}

func (p *pack) open() (err error) {
	p.index, err = os.OpenFile(p.path+indexSuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	p.data, err = os.OpenFile(p.path+dataSuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		p.close()
	}
	return err
}

func (p *pack) close() {
	p.data.Close()
	p.index.Close()
	p.data, p.index = nil, nil
}

// remove takes the index first, so that no record is left without its object.
func (p *pack) remove() error {
	p.close()
	if err := ifPresent(os.Remove(p.path + indexSuffix)); err != nil {
		return err
	}
	return ifPresent(os.Remove(p.path + dataSuffix))
}

func readAt(file *os.File, into []byte, offset int64) error {
	_, err := file.ReadAt(into, offset)
	if errors.Is(err, io.EOF) {
		return ErrDamaged
	}
	return err
}

func ifPresent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
