package hostetc

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// rpmTimeout bounds a query, which waits while an installation holds the database.
const rpmTimeout = 10 * time.Second

func (d digests) add(name, digest string) {
	if strings.HasPrefix(name, "/etc/") {
		d[strings.Clone(name)] = strings.Clone(digest) // not the whole text that they are cut from
	}
}

// readDpkg reads the lines " PATH MD5 [obsolete]" under each "Conffiles:", and the lists of all other files.
func readDpkg(h *Host, status string, found digests) error {
	text, err := readText(status)
	listing := false
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, " ") {
			listing = line == "Conffiles:\n"
		} else if listing {
			line = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(line), " remove-on-upgrade"), " obsolete")
			at := strings.LastIndexByte(line, ' ')
			found.add(line[:max(at, 0)], line[at+1:])
		}
	}
	copies := readUcf(h, found)
	lists, _ := filepath.Glob(path.Dir(status) + "/info/*.md5sums")
	for _, list := range lists {
		data, _ := os.ReadFile(list) // its package has just gone
		for line := range bytes.Lines(data) {
			digest, name, _ := bytes.Cut(bytes.TrimSpace(line), []byte("  "))
			if bytes.HasPrefix(name, []byte("etc/")) {
				found.add("/"+string(name), string(digest))
			}
			for _, copied := range copies[string(digest)] {
				found.add(copied, string(digest))
			}
		}
	}
	return err
}

// readUcf returns, by their digests, the files that install scripts have put in place through Debian's ucf. A script can
// fill in a password, so such a file counts only if it is a plain copy of a packaged one, as PHP's settings are.
func readUcf(h *Host, found digests) (copies map[string][]string) {
	const vouched = "/etc/R/Renviron" // R does not start without it, and its script fills in only the paper size
	copies = map[string][]string{}
	text, _ := readText(h.path("/var/lib/ucf/hashfile")) // most hosts have none
	for line := range strings.Lines(text) {
		digest, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		copies[digest] = append(copies[digest], name)
		if name == vouched {
			found.add(name, digest)
		}
	}
	return copies
}

// readRPM asks rpm itself, whose database has had three formats.
func readRPM(_ *Host, database string, found digests) error {
	ctx, cancel := context.WithTimeout(context.Background(), rpmTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, "rpm", "--dbpath", path.Dir(database), "--nodigest", "--nosignature",
		"--query", "--all", "--queryformat", `[%{FILEDIGESTS} %{FILENAMES}\n]`).Output()
	for line := range strings.Lines(string(output)) {
		digest, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		found.add(name, digest)
	}
	return err
}

// readPacman reads each package's mtree, whose lines are "./PATH KEY=VALUE...", with odd bytes in octal.
func readPacman(_ *Host, database string, found digests) error {
	lists, err := filepath.Glob(database + "/*/mtree")
	for _, list := range lists {
		for line := range strings.Lines(gunzip(list)) {
			if _, digest, ok := strings.Cut(line, " sha256digest="); ok && strings.HasPrefix(line, "./etc/") {
				name, _ := strconv.Unquote(`"` + strings.Fields(line)[0][1:] + `"`)
				digest, _, _ = strings.Cut(strings.TrimSpace(digest), " ")
				found.add(name, digest)
			}
		}
	}
	return err
}

// gunzip returns as much as can be read.
func gunzip(name string) string {
	data, _ := os.ReadFile(name)
	var text strings.Builder
	if plain, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		_, _ = io.Copy(&text, plain)
	}
	return text.String()
}

// readApk reads the lines "F:DIRECTORY", "R:FILE" and "Z:Q1" with the file's digest in base 64.
func readApk(_ *Host, database string, found digests) error {
	text, err := readText(database)
	var dir, file string
	for line := range strings.Lines(text) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":"); key {
		case "F":
			dir = value
		case "R":
			file = value
		case "Z":
			digest, _ := base64.StdEncoding.DecodeString(value[min(len(value), len("Q1")):])
			found.add(path.Join("/", dir, file), hex.EncodeToString(digest))
		}
	}
	return err
}
