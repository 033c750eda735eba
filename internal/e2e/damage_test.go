package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
)

func TestADamagedWorkspaceNamesItsFileAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	empty := func(path string) error { return os.Truncate(path, 0) }
	garble := func(path string) error { return os.WriteFile(path, []byte("{\"first_id\":"), 0o600) }
	cases := map[string]struct {
		file   string
		damage func(path string) error
	}{
		"empty": {"workspace.json", empty}, "garbled": {"workspace.json", garble}, "missing": {"workspace.json", os.Remove},
		"disk-missing": {"disk.ext4", os.Remove}, "disk-empty": {"disk.ext4", empty}, "disk-garbled": {"disk.ext4", garble},
		"disk-short": {"disk.ext4", func(path string) error { return os.Truncate(path, 1<<20) }}, "disk-record": {"workspace.json", empty},
	}
	s := serve(t, "[workspaces.\"disk-*\"]\ndisk = \"64MiB\"\n")
	for name := range cases {
		s.ssh("ada", name, "echo kept >file").ok()
	}
	s.stop(syscall.SIGINT)
	for name, c := range cases {
		must(t, c.damage(filepath.Join(s.state, "workspaces", name, c.file)))
	}
	s.start()
	for name, c := range cases {
		contains(t, s.problemOf(name), "workspaces/"+name+"/"+c.file)
		s.ssh("ada", name, "true").fails(125, c.file, "berth workspace delete "+name)
		equal(t, name, s.stateOf(name), "stopped")
	}
	_, err := os.Stat(s.state + "/workspaces/disk-missing/disk.ext4")
	equal(t, "no empty disk was made", os.IsNotExist(err), true)

	must(t, os.Remove(s.state+"/workspaces/disk-record/home"))
	for _, name := range []string{"empty", "disk-record"} {
		mended := regexp.MustCompile(`\{"first_id":\d+\}`).FindString(s.problemOf(name))
		writeFile(t, s.state+"/workspaces/"+name+"/workspace.json", mended+"\n")
		equal(t, "after following the advice", s.ssh("ada", name, "stat -c %U file; cat file").ok(), "user\nkept")
	}
	for name := range cases {
		s.berth("workspace", "delete", name, "--yes").ok()
		s.ssh("ada", name, "test ! -e file").ok()
	}
}

func TestDamagedUsersAreNamedWithTheWayForward(t *testing.T) {
	t.Parallel()
	s := serve(t, "")
	s.berth("user", "add", "sam", "--role", "member").ok()
	s.stop(syscall.SIGINT)
	file := s.state + "/users.json"
	for _, text := range []string{"", "[{", `[{"name": "../x", "role": "member"}]`} {
		writeFile(t, file, text)
		s.berth("serve").fails(1, file, "move it away")
	}
	must(t, os.Rename(file, file+".damaged"))
	s.start()
	s.berth("user", "add", "sam", "--role", "member").ok()
}

func TestARequestInADeletedWorkspaceIsToldSo(t *testing.T) {
	t.Parallel()
	s := serve(t, withStandIns).installStandIns()
	held, shell := s.agent("terraform destroy"), s.hold("mia", "shop")
	held.held()
	s.berth("workspace", "delete", "shop", "--yes").ok()
	held.wait().fails(126, "the workspace shop was deleted")
	contains(t, shell.wait().stderr, "deleted the workspace shop")
}
