package snapshot

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/object"
)

// The kinds of object.
const (
	nodeKind object.Kind = iota + 1
	chunkKind
	spanKind
)

// A directory is a trie over the hashes of its names, so that a change stores a few small nodes however large the directory is.
const (
	fanout   = 16
	maxLeaf  = 24
	maxDepth = 16 // where a hash is used up

	leafTag   = 'l'
	branchTag = 'b'
)

// Store holds snapshots. It is for one goroutine at a time.
type Store struct {
	*object.Store
	// Mending takes a damaged part of a directory for an empty one. It is for a scan of everything, which finds the entries again.
	Mending bool
}

// node is a leaf with entries, in the order of their keys, or a branch with children. Its ID is zero unless it is stored.
type node struct {
	id       object.ID
	entries  []Entry
	children []object.ID
}

type key struct {
	hash uint64
	name string
}

func keyOf(name string) key {
	sum := sha256.Sum256([]byte(name))
	return key{binary.BigEndian.Uint64(sum[:]), name}
}

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.hash, other.hash), strings.Compare(k.name, other.name))
}

func (k key) digit(depth int) int { return int(k.hash >> (60 - 4*depth) % fanout) }

func (s Store) node(id object.ID) (node, error) {
	if id.IsZero() {
		return node{}, nil
	}
	data, err := s.Get(nodeKind, id)
	if s.Mending && errors.Is(err, object.ErrDamaged) {
		return node{}, nil
	}
	if err != nil {
		return node{}, err
	}
	n := node{id: id}
	if data[0] == branchTag {
		n.children = parseIDs(data[1:])
		return n, nil
	}
	for rest := data[1:]; len(rest) > 0; {
		var e Entry
		e, rest = parseEntry(rest)
		n.entries = append(n.entries, e)
	}
	return n, nil
}

func parseIDs(data []byte) (ids []object.ID) {
	for id := range slices.Chunk(data, len(object.ID{})) {
		ids = append(ids, object.ID(id))
	}
	return ids
}

// putIDs stores a list of IDs after a prefix. A list of empty objects is empty itself.
func (s Store) putIDs(kind object.Kind, prefix []byte, ids []object.ID) (object.ID, error) {
	if !slices.ContainsFunc(ids, func(id object.ID) bool { return !id.IsZero() }) {
		return object.ID{}, nil
	}
	for _, id := range ids {
		prefix = append(prefix, id[:]...)
	}
	return s.Put(kind, prefix)
}

func (s Store) putLeaf(entries []Entry) (object.ID, error) {
	if len(entries) == 0 {
		return object.ID{}, nil
	}
	data := []byte{leafTag}
	for _, e := range entries {
		data = e.append(data)
	}
	return s.Put(nodeKind, data)
}

// child returns a part of a node. That of a leaf is made up, as if the leaf were a branch.
func (s Store) child(n node, depth, digit int) (node, error) {
	if n.children != nil {
		return s.node(n.children[digit])
	}
	return node{entries: slices.DeleteFunc(slices.Clone(n.entries), func(e Entry) bool { return keyOf(e.Name).digit(depth) != digit })}, nil
}

func (n node) entry(name string) Entry {
	if i := slices.IndexFunc(n.entries, func(e Entry) bool { return e.Name == name }); i >= 0 {
		return n.entries[i]
	}
	return Entry{}
}

// withKeys adds the keys of a leaf's entries to others, in order.
func (n node) withKeys(keys []key) []key {
	keys = slices.Clone(keys)
	for _, e := range n.entries {
		keys = append(keys, keyOf(e.Name))
	}
	slices.SortFunc(keys, key.compare)
	return slices.Compact(keys)
}

// PutRoot stores the entry of a tree's top, and Root reads it.
func (s Store) PutRoot(top Entry) (object.ID, error) { return s.putLeaf([]Entry{top}) }

// Root returns an absent entry for the zero ID.
func (s Store) Root(id object.ID) (Entry, error) {
	n, err := s.node(id)
	return n.entry(""), err
}

// Lookup returns the entry at a path below top, which may be absent. If the path leads into a gap, it returns that.
func (s Store) Lookup(top Entry, path string) (Entry, error) {
	for name := range strings.SplitSeq(path, "/") {
		if top.Gap != 0 || name == "" {
			break
		}
		n, err := s.node(top.Children())
		for depth := 0; err == nil && n.children != nil; depth++ {
			n, err = s.child(n, depth, keyOf(name).digit(depth))
		}
		if err != nil {
			return Entry{}, err
		}
		top = n.entry(name)
	}
	return top, nil
}

// Edit is a change to a directory.
type Edit struct {
	// Names are those to change. With All, so is every name that the directory has.
	Names []string
	All   bool
	// Change returns what is to take an entry's place. Either may be absent. It is called in the order of Pairs.
	Change func(name string, old Entry) (Entry, error)
}

// Update returns a directory with a change.
func (s Store) Update(dir object.ID, edit Edit) (object.ID, error) {
	keys := make([]key, len(edit.Names))
	for i, name := range edit.Names {
		keys[i] = keyOf(name)
	}
	slices.SortFunc(keys, key.compare)
	n, err := s.node(dir)
	if err != nil {
		return dir, err
	}
	return s.update(n, 0, keys, edit)
}

func (s Store) update(n node, depth int, keys []key, edit Edit) (object.ID, error) {
	if n.children == nil && (depth == maxDepth || len(keys) <= maxLeaf && len(n.withKeys(keys)) <= maxLeaf) {
		return s.updateLeaf(n, keys, edit)
	}
	children := make([]object.ID, fanout)
	copy(children, n.children)
	for digit := range children {
		count := 0
		for count < len(keys) && keys[count].digit(depth) == digit {
			count++
		}
		if count == 0 && !edit.All && n.children != nil {
			continue
		}
		child, err := s.child(n, depth, digit)
		if err == nil {
			children[digit], err = s.update(child, depth+1, keys[:count], edit)
		}
		if err != nil {
			return object.ID{}, err
		}
		keys = keys[count:]
	}
	if slices.Equal(children, n.children) {
		return n.id, nil
	}
	return s.putIDs(nodeKind, []byte{branchTag}, children)
}

func (s Store) updateLeaf(n node, keys []key, edit Edit) (_ object.ID, err error) {
	var entries []Entry
	for _, k := range n.withKeys(keys) {
		e := n.entry(k.name)
		if edit.All || slices.Contains(keys, k) {
			e, err = edit.Change(k.name, e)
			if err != nil {
				return object.ID{}, err
			}
		}
		if e.Exists() {
			e.Name = k.name
			entries = append(entries, e)
		}
	}
	if !n.id.IsZero() && slices.Equal(entries, n.entries) {
		return n.id, nil
	}
	return s.putLeaf(entries)
}

// Pairs visits each name that is not Identical in two directories. The order is fixed, but is not that of the alphabet.
func (s Store) Pairs(a, b object.ID, visit func(name string, a, b Entry) error) error {
	if a == b {
		return nil
	}
	first, firstErr := s.node(a)
	second, secondErr := s.node(b)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	return s.pairs(first, second, 0, visit)
}

func (s Store) pairs(a, b node, depth int, visit func(name string, a, b Entry) error) error {
	if a.children == nil && b.children == nil {
		for _, k := range a.withKeys(b.withKeys(nil)) {
			if first, second := a.entry(k.name), b.entry(k.name); !first.Identical(second) {
				if err := visit(k.name, first, second); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for digit := range fanout {
		if a.children != nil && b.children != nil && a.children[digit] == b.children[digit] {
			continue
		}
		first, firstErr := s.child(a, depth, digit)
		second, secondErr := s.child(b, depth, digit)
		if err := errors.Join(firstErr, secondErr); err != nil {
			return err
		}
		if err := s.pairs(first, second, depth+1, visit); err != nil {
			return err
		}
	}
	return nil
}
