package hostetc

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"os"
	"path"
	"sync/atomic"
	"time"
)

// ErrNoPackages is for a host whose package manager berth does not know.
var ErrNoPackages = errors.New("this host has no records of dpkg, rpm, pacman or apk")

// digests are what the files below /etc were in their packages, in hexadecimal by path.
type digests map[string]string

// manager is a package manager. Its database is the first of some paths that exists, and changes with each installation.
type manager struct {
	databases []string
	read      func(h *Host, database string, found digests) error
}

var managers = []manager{
	{[]string{"/var/lib/dpkg/status"}, readDpkg},
	{[]string{"/usr/lib/sysimage/rpm/rpmdb.sqlite", "/usr/lib/sysimage/rpm/Packages.db", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages"}, readRPM},
	{[]string{"/var/lib/pacman/local"}, readPacman},
	{[]string{"/lib/apk/db/installed"}, readApk},
}

// Host is the machine whose /etc is meant.
type Host struct {
	// Root is "/", except in tests.
	Root string

	records atomic.Pointer[records]
}

// records are what the package managers said, for as long as their databases stay as they were.
type records struct {
	packaged  digests
	databases stamps
	err       error
	read      time.Time
}

func (h *Host) path(name string) string { return path.Join(h.Root, name) }

// packagedFiles returns what it could read also with an error. The stamps are the caller's.
func (h *Host) packagedFiles() (digests, stamps, error) {
	r := h.records.Load()
	if last := r; r == nil || !r.databases.hold() || r.isDue() {
		r = h.readRecords()
		if r.err != nil && last != nil { // a file that has its earlier digest is still public
			r.packaged = last.packaged
		}
		h.records.Store(r)
	}
	return r.packaged, maps.Clone(r.databases), r.err
}

// isDue reports whether a reading that failed is to be tried again.
func (r *records) isDue() bool {
	return r != nil && r.err != nil && !errors.Is(r.err, ErrNoPackages) && time.Since(r.read) > time.Minute
}

func (h *Host) readRecords() *records {
	r := &records{packaged: digests{}, databases: stamps{}, read: time.Now()}
	for _, m := range managers {
		for _, database := range m.databases {
			if r.databases.add(h.path(database)) == 0 {
				continue
			}
			if err := m.read(h, h.path(database), r.packaged); err != nil {
				r.err = errors.Join(r.err, fmt.Errorf("read the packages in %s: %w", database, err))
			}
			break
		}
	}
	if len(r.packaged) == 0 && r.err == nil {
		r.err = ErrNoPackages
	}
	return r
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return string(data), err
}

// hasDigest tells the algorithm by the digest's length. The old ones still show that a file is unedited: nobody chose its content to collide.
func hasDigest(data, digest string) bool {
	for _, algorithm := range []func() hash.Hash{md5.New, sha1.New, sha256.New, sha512.New} {
		if sum := algorithm(); 2*sum.Size() == len(digest) {
			sum.Write([]byte(data))
			return hex.EncodeToString(sum.Sum(nil)) == digest
		}
	}
	return false
}
