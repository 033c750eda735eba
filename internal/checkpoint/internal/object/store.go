package object

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-ssh/berth/internal/disk"
)

// ErrFull is for an object that would take a store past its Limit.
var ErrFull = errors.New("the store is full")

const (
	// maxOpen is how many packs may be open at once.
	maxOpen = 16
	// writeSize is how many bytes are gathered for one write.
	writeSize = 1 << 20
)

// Store is a directory of packs. It is for one goroutine at a time.
type Store struct {
	// Limit bounds Size, unless it is zero.
	Limit int64
	// Distrust has Put read an object that is there already, and store it again if it is damaged.
	Distrust bool

	dir   string
	packs []*pack // oldest first; the last takes the new objects
	open  []*pack
	// fresh are the objects since the last Sync, and unwritten are the last of their bytes.
	fresh     []record
	freshByID map[ID]record
	unwritten []byte
	// damaged objects are stored again by the next Put.
	damaged map[ID]bool
}

// Open reads the indexes in a directory.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, freshByID: map[ID]record{}, damaged: map[ID]bool{}}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		name, isPack := strings.CutSuffix(file.Name(), dataSuffix)
		if number, err := strconv.Atoi(name); isPack && err == nil {
			p := &pack{path: filepath.Join(dir, name), number: number}
			if err := p.load(); err != nil {
				return nil, err
			}
			s.packs = append(s.packs, p)
		}
	}
	slices.SortFunc(s.packs, func(a, b *pack) int { return cmp.Compare(a.number, b.number) })
	return s, nil
}

// Rest closes the files, and drops the buffers. The store opens them again when it needs them.
func (s *Store) Rest() {
	s.closePacks()
	if len(s.fresh) == 0 {
		s.fresh, s.freshByID, s.unwritten = nil, map[ID]record{}, nil
	}
}

func (s *Store) closePacks() {
	for _, p := range s.open {
		p.close()
	}
	s.open = nil
}

func (s *Store) use(p *pack) error {
	if p.data != nil {
		return nil
	}
	if len(s.open) >= maxOpen {
		s.closePacks()
	}
	s.open = append(s.open, p)
	return p.open()
}

// Size is the space that the objects take.
func (s *Store) Size() (size int64) {
	for _, p := range s.packs {
		size += p.space()
	}
	return size + int64(len(s.fresh)*recordSize)
}

func (s *Store) last() *pack { return s.packs[len(s.packs)-1] }

// place is where an object is. position is that of its record.
type place struct {
	record
	pack     *pack
	position int
}

// find returns the newest copy of an object. Its pack is nil if there is none.
func (s *Store) find(id ID) (place, error) {
	if r, ok := s.freshByID[id]; ok {
		return place{r, s.last(), -1}, nil
	}
	for _, p := range slices.Backward(s.packs) {
		for _, key := range slices.Backward(p.candidates(id)) {
			var data [recordSize]byte
			position := int(uint32(key))
			if err := s.use(p); err != nil {
				return place{}, err
			}
			if err := readAt(p.index, data[:], int64(position*recordSize)); err != nil {
				return place{}, err
			}
			if r := parseRecord(data[:]); r.id == id {
				return place{r, p, position}, nil
			}
		}
	}
	return place{}, nil
}

// Get returns an object, which it has checked against its ID.
func (s *Store) Get(kind Kind, id ID) ([]byte, error) {
	at, err := s.find(id)
	if err != nil {
		return nil, err
	}
	data, err := s.read(at)
	if err == nil && at.compressed {
		data, _ = decoder().DecodeAll(data, nil) // a failure shows in the hash
	}
	if errors.Is(err, ErrDamaged) || err == nil && idOf(kind, data) != id {
		s.damaged[id] = true
		return nil, ErrDamaged
	}
	return data, err
}

// read returns an object as it is stored.
func (s *Store) read(at place) ([]byte, error) {
	if at.pack == nil || at.length > maxObject {
		return nil, ErrDamaged
	}
	if at.position < 0 {
		if err := s.write(); err != nil {
			return nil, err
		}
	}
	if err := s.use(at.pack); err != nil {
		return nil, err
	}
	data := make([]byte, at.length)
	return data, readAt(at.pack.data, data, int64(at.offset))
}

// Put adds an object unless it is there. It is safe on the disk after the next Sync.
func (s *Store) Put(kind Kind, data []byte) (ID, error) {
	id := idOf(kind, data)
	if found, err := s.has(kind, id); err != nil || found {
		return id, err
	}
	compressed := false
	if len(data) >= leastCompressed {
		if small := encoder().EncodeAll(data, make([]byte, 0, len(data))); len(small) < len(data) {
			data, compressed = small, true
		}
	}
	if s.Limit > 0 && s.Size()+int64(len(data)) > s.Limit {
		return id, ErrFull
	}
	delete(s.damaged, id)
	return id, s.add(id, data, compressed)
}

func (s *Store) has(kind Kind, id ID) (bool, error) {
	at, err := s.find(id)
	if at.pack != nil && s.Distrust {
		_, err = s.Get(kind, id)
	}
	if errors.Is(err, ErrDamaged) {
		return false, nil
	}
	return at.pack != nil && !s.damaged[id], err
}

func (s *Store) add(id ID, data []byte, compressed bool) error {
	if len(s.packs) == 0 || s.last().size >= maxPackSize || len(s.last().keys)+len(s.fresh) >= maxPackObjects {
		if err := s.beginPack(); err != nil {
			return err
		}
	}
	r := record{id, uint32(s.last().size), uint32(len(data)), compressed}
	s.fresh, s.freshByID[id] = append(s.fresh, r), r
	s.unwritten = append(s.unwritten, data...)
	s.last().size += int64(len(data))
	if len(s.unwritten) >= writeSize {
		return s.write()
	}
	return nil
}

func (s *Store) beginPack() error {
	if err := s.Sync(); err != nil {
		return err
	}
	p := &pack{number: 1}
	if len(s.packs) > 0 {
		p.number = s.last().number + 1
	}
	p.path = filepath.Join(s.dir, fmt.Sprintf("%06d", p.number))
	s.packs = append(s.packs, p)
	if err := errors.Join(p.remove(), s.use(p)); err != nil { // an index can outlast its pack only by damage
		return err
	}
	return disk.SyncDir(s.dir)
}

func (s *Store) write() error {
	if len(s.unwritten) == 0 {
		return nil
	}
	p := s.last()
	if err := s.use(p); err != nil {
		return err
	}
	if _, err := p.data.WriteAt(s.unwritten, p.size-int64(len(s.unwritten))); err != nil {
		return err
	}
	s.unwritten = s.unwritten[:0]
	return nil
}

// Sync returns when every object is on the disk.
func (s *Store) Sync() error {
	if len(s.fresh) == 0 {
		return nil
	}
	p := s.last()
	if err := errors.Join(s.write(), s.use(p)); err != nil {
		return err
	}
	if err := p.data.Sync(); err != nil {
		return err
	}
	var index []byte
	for _, r := range s.fresh {
		index = r.append(index)
	}
	if _, err := p.index.WriteAt(index, int64(len(p.keys)*recordSize)); err != nil {
		return err
	}
	if err := p.index.Sync(); err != nil {
		return err
	}
	p.learn(s.fresh)
	s.fresh = s.fresh[:0]
	clear(s.freshByID)
	return nil
}

// Savepoint returns a function that takes back every Put from now on, which needs no free space.
// Call it with nothing left to Sync. If the function fails, open the store anew.
func (s *Store) Savepoint() (rollBack func() error) {
	count, size, records := len(s.packs), int64(0), 0
	if count > 0 {
		size, records = s.last().size, len(s.last().keys)
	}
	return func() (err error) {
		if count == len(s.packs) && (count == 0 || size == s.last().size) {
			return nil
		}
		s.fresh, s.unwritten = nil, nil
		s.Rest()
		for _, p := range s.packs[count:] {
			err = errors.Join(err, p.remove())
		}
		s.packs = s.packs[:count]
		if count == 0 || err != nil {
			return err
		}
		p := s.last()
		if err := os.Truncate(p.path+indexSuffix, int64(records*recordSize)); err != nil {
			return err
		}
		return errors.Join(os.Truncate(p.path+dataSuffix, size), p.load())
	}
}
