package container

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/mountns"
	"github.com/berth-ssh/berth/container/internal/wire"
)

// A runtime's ID comes from its owner's path. A cgroup cannot be renamed, so an owner that has
// moved goes on using its earlier ID until the last of those containers has stopped.
// ownerFile, in the ID's directory, keeps a newcomer at the earlier path away from them.
const ownerFile = ".owner"

// movedOwner stands in ownerFile for an owner whose new path is not known yet.
const movedOwner = "/"

// findID returns the ID under which the owner's containers run, or would.
func (r *Runtime) findID(known []Spec) string {
	own := r.ownID()
	specs := map[string]Spec{}
	for _, spec := range known {
		specs[spec.Name] = spec
	}
	if _, err := os.Stat(filepath.Join(r.root, own)); err == nil {
		if !r.filesAreElsewhere(own, specs) || os.WriteFile(filepath.Join(r.root, own, ownerFile), []byte(movedOwner), 0o600) != nil {
			return own
		}
		own = r.ownID()
	}
	dirs, _ := filepath.Glob(filepath.Join(r.root, "*", "*"))
	for _, dir := range dirs {
		id := filepath.Base(filepath.Dir(dir))
		if spec, ok := specs[filepath.Base(dir)]; ok && r.startedBeforeMove(id, spec) {
			return id
		}
	}
	return own
}

// filesAreElsewhere reports whether the containers under id belong to a directory that has been moved
// away from the owner's path: none of them has one of specs' homes, and some run on files that still exist.
func (r *Runtime) filesAreElsewhere(id string, specs map[string]Spec) (elsewhere bool) {
	r.id.Store(&id)
	entries, _ := os.ReadDir(r.dir(""))
	for _, entry := range entries {
		record, err := readRecord(r.dir(entry.Name()))
		if err != nil {
			continue
		}
		if home, err := identify(specs[entry.Name()].Home); err == nil && home == record.Home {
			return false
		}
		elsewhere = elsewhere || r.homeExists(entry.Name(), record.Capped)
	}
	return elsewhere
}

// homeExists reports whether a container runs, and nobody has removed its home directory or its disk.
func (r *Runtime) homeExists(name string, capped bool) bool {
	root, err := r.openGuest(name, "root", unix.O_PATH)
	if err != nil {
		return false
	}
	defer root.Close()
	var home unix.Stat_t
	if unix.Stat(mountns.Path(root)+wire.Home, &home) != nil || home.Nlink == 0 { // a mount point, which the container cannot replace
		return false
	}
	if !capped {
		return true
	}
	file, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(home.Dev), unix.Minor(home.Dev)))
	return err == nil && !bytes.HasSuffix(file, []byte(" (deleted)\n"))
}

// Displaced reports whether containers run that were started under the owner's path, from a directory that has been moved since.
func (r *Runtime) Displaced() bool { return r.ownerOf(hashID(r.owner)) == movedOwner }

func hashID(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}

// startedBeforeMove reports whether the container of spec's name under id is the owner's. A move keeps the home
// directory's inode, unless it is to another file system: then the earlier path is gone. A copy has neither sign.
func (r *Runtime) startedBeforeMove(id string, spec Spec) bool {
	record, err := readRecord(filepath.Join(r.root, id, spec.Name))
	if err != nil || record.FirstID != spec.FirstID {
		return false
	}
	if home, err := identify(spec.Home); err == nil && home == record.Home {
		return true
	}
	earlier := r.ownerOf(id)
	_, err = os.Stat(earlier)
	return earlier != "" && os.IsNotExist(err)
}

// ownID is the hash of the owner's path, or if another has claimed that, the next that is free.
func (r *Runtime) ownID() string {
	id := r.owner
	for {
		id = hashID(id)
		if owner := r.ownerOf(id); owner == "" || owner == r.owner {
			return id
		}
	}
}

// ownerOf returns "" for an ID that nobody has claimed.
func (r *Runtime) ownerOf(id string) string {
	owner, _ := os.ReadFile(filepath.Join(r.root, id, ownerFile))
	return string(owner)
}

func (r *Runtime) claimID() error {
	if r.ownerOf(*r.id.Load()) == r.owner {
		return nil
	}
	return os.WriteFile(r.dir(ownerFile), []byte(r.owner), 0o600)
}
