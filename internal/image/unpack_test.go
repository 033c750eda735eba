package image

import (
	"archive/tar"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func statOf(t *testing.T, path string) *syscall.Stat_t {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info.Sys().(*syscall.Stat_t)
}

func TestWhiteoutsAndLinks(t *testing.T) {
	root := pulled(t, newStore(t), layoutOf(t, imageOf(t,
		[]entry{file("gone", "1"), file("opaque/old", "1"), file("tree/deep/file", "1"), file("usr/bin/a", "a"), link(tar.TypeSymlink, "bin", "usr/bin")},
		[]entry{
			file(".wh.gone", ""), file("opaque/new", "2"), file("opaque/.wh..wh..opq", ""), file(".wh.tree", ""),
			link(tar.TypeLink, "bin/b", "usr/bin/a"),
		},
	))).Root
	lacks(t, root, "gone", ".wh.gone", "opaque/old", "tree")
	holds(t, root+"/opaque/new", "2")
	if statOf(t, root+"/usr/bin/a").Ino != statOf(t, root+"/usr/bin/b").Ino {
		t.Error("the hard link is a copy")
	}
}

func TestAnImageCarriesNoPrivilege(t *testing.T) {
	defer unix.Umask(unix.Umask(0o077))
	su, far := file("implied/su", "x"), file("far", "x")
	su.Mode, su.Uid, su.Gid, far.Uid = 0o6755, 1000, 42, 1<<30
	su.PAXRecords = map[string]string{
		"SCHILY.xattr.security.capability":      "\x01\x00\x00\x02\x00\x20" + strings.Repeat("\x00", 14),
		"SCHILY.xattr.trusted.overlay.redirect": "/x", "SCHILY.xattr.user.overlay.opaque": "y",
	}
	null := entry{Header: tar.Header{Typeflag: tar.TypeChar, Name: "null", Devmajor: 1, Devminor: 3}}
	root := pulled(t, newStore(t), layoutOf(t, imageOf(t, []entry{su, far, null, link(tar.TypeLink, "twin", "null")}))).Root

	lacks(t, root, "null", "twin")
	for _, path := range []string{root, root + "/implied", root + "/implied/su"} {
		if mode := statOf(t, path).Mode & 0o7777; mode != 0o755 {
			t.Errorf("%s has the mode %o", path, mode)
		}
	}
	for name := range su.PAXRecords {
		if _, err := unix.Lgetxattr(root+"/implied/su", strings.TrimPrefix(name, "SCHILY.xattr."), nil); err == nil {
			t.Errorf("%s was kept", name)
		}
	}
	if stat := statOf(t, root+"/implied/su"); os.Geteuid() == 0 && (stat.Uid != 1000 || stat.Gid != 42 || statOf(t, root+"/far").Uid != nobody) {
		t.Errorf("the owner is %d:%d", stat.Uid, stat.Gid)
	}
}

func TestALayerStaysInItsDirectory(t *testing.T) {
	outside := t.TempDir()
	must(t, os.WriteFile(outside+"/kept", []byte("kept"), 0o600))
	before := *statOf(t, outside+"/kept")
	for name, entries := range map[string][]entry{
		"dots":                    {file("../../planted", "x")},
		"absolute":                {file(outside+"/planted", "x")},
		"through a link":          {link(tar.TypeSymlink, "out", outside), file("out/planted", "x"), file("out/kept", "x")},
		"through a relative link": {link(tar.TypeSymlink, "out", "../.."), file("out/planted", "x")},
		"onto a link":             {link(tar.TypeSymlink, "out", outside+"/kept"), file("out", "x")},
		"hard link":               {link(tar.TypeLink, "in", outside+"/kept")},
		"hard link by a link":     {link(tar.TypeSymlink, "out", outside), link(tar.TypeLink, "in", "out/kept")},
		"whiteout by a link":      {link(tar.TypeSymlink, "out", outside), file("out/.wh.kept", ""), file("out/.wh..wh..opq", "")},
		"root as a link":          {link(tar.TypeSymlink, ".", outside), file("planted", "x")},
		"loop":                    {link(tar.TypeSymlink, "a", "b"), link(tar.TypeSymlink, "b", "a"), file("a/planted", "x")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			if _, err := s.Pull(t.Context(), layoutOf(t, imageOf(t, entries)), quiet); err != nil {
				isEmpty(t, s)
			}
			lacks(t, outside, "planted")
			lacks(t, s.dir, "planted", filepath.Join(scratchDir, "planted"))
			if holds(t, outside+"/kept", "kept"); statOf(t, outside+"/kept").Ctim != before.Ctim {
				t.Error("the file outside was touched")
			}
		})
	}
	pullFails(t, newStore(t), layoutOf(t, imageOf(t, []entry{file(".wh...", "")})), "whiteout")
}

func TestUnpackingIsBounded(t *testing.T) {
	zeros := strings.Repeat("\x00", 600<<10)
	for words, layers := range map[string][][]entry{
		"more than 1MiB":     {{file("a", zeros)}, {file("b", zeros)}},
		"more than 20 files": {{file(strings.Repeat("d/", 30)+"f", "")}},
	} {
		s := newStore(t)
		s.limits.bytes, s.limits.entries = 1<<20, 20
		pullFails(t, s, layoutOf(t, imageOf(t, layers...)), words)
	}
	s := newStore(t)
	s.limits.reserve = 1 << 62
	pullFails(t, s, layoutOf(t, imageOf(t, []entry{file("a", "")})), "free on the server's disk")
}

func TestWithoutRootAllIsTheDaemonsOwn(t *testing.T) {
	u, err := newUnpacker(t.TempDir()+"/root", defaultLimits())
	must(t, err)
	if u.uid == 0 {
		u.uid = 1234
	}
	locked := entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: "locked", Mode: 0o500, Uid: 7}}
	must(t, u.apply(strings.NewReader(string(tarOf(t, locked, file("locked/file", "x"))))))
	if dir := statOf(t, u.root+"/locked"); int(dir.Uid) != u.uid || dir.Mode&0o777 != 0o700 || int(statOf(t, u.root+"/locked/file").Uid) != u.uid {
		t.Errorf("owner %d, mode %o", dir.Uid, dir.Mode)
	}
}
