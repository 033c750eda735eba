package container

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// A runtime's ID comes from its owner's path. A cgroup cannot be renamed, so an owner that has
// moved goes on using its earlier ID until the last of those containers has stopped.
// ownerFile, in the ID's directory, keeps a newcomer at the earlier path away from them.
const ownerFile = ".owner"

// findID returns the ID under which the owner's containers run, or would.
func (r *Runtime) findID(known []Spec) string {
	own := r.ownID()
	if _, err := os.Stat(filepath.Join(r.root, own)); err == nil {
		return own
	}
	specs := map[string]Spec{}
	for _, spec := range known {
		specs[spec.Name] = spec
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
		sum := sha256.Sum256([]byte(id))
		id = fmt.Sprintf("%x", sum[:6])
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
