package rootfs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/container/internal/wire"
)

const (
	// UTF8 is the locale that every C library has.
	UTF8      = "C.UTF-8"
	localeDir = "/usr/lib/locale/"
)

// localeVariables are those that the C library reads. Other names that begin with LC_ only pass through.
var localeVariables = []string{
	"LANG", "LC_ALL", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES",
	"LC_PAPER", "LC_NAME", "LC_ADDRESS", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION",
}

// NamesForeign reports whether FitClient could have anything to do.
func NamesForeign(env map[string]string) bool {
	return env["TERM"] != "" || slices.ContainsFunc(localeVariables, func(name string) bool { return !isBuiltIn(env[name]) })
}

// FitClient replaces the terminal type and the locales that a client or an image has named, where the root does not know them.
// Full-screen programs would refuse to start, and others would warn and take text for ASCII.
func (r Root) FitClient(env map[string]string) {
	if term := env["TERM"]; term != "" && term != "dumb" && !r.hasTerminal(term, env) {
		nearest := []string{"xterm-256color", "xterm"}
		if strings.HasPrefix(term, "tmux") || strings.HasPrefix(term, "screen") {
			nearest = slices.Insert(nearest, 0, "screen-256color")
		}
		if i := slices.IndexFunc(nearest, func(term string) bool { return r.hasTerminal(term, env) }); i >= 0 {
			env["TERM"] = nearest[i]
		}
	}
	if env["LOCPATH"] != "" || env["LOCALE_ARCHIVE"] != "" { // locales are elsewhere
		return
	}
	for _, variable := range localeVariables {
		if name := env[variable]; !isBuiltIn(name) && !r.hasLocale(name) {
			env[variable] = nearestLocale(name)
		}
	}
}

// hasTerminal looks where ncurses does; see terminfo(5).
func (r Root) hasTerminal(term string, env map[string]string) bool {
	dirs := []string{"/lib/terminfo", "/usr/share/terminfo", "/etc/terminfo", "/usr/lib/terminfo", "/usr/local/share/terminfo", wire.Home + "/.terminfo"}
	dirs = append(dirs, strings.Split(env["TERMINFO"]+":"+env["TERMINFO_DIRS"], ":")...)
	return !strings.Contains(term, "/") && slices.ContainsFunc(dirs, func(dir string) bool {
		return dir != "" && (r.has(dir+"/"+term[:1]+"/"+term) || r.has(fmt.Sprintf("%s/%02x/%s", dir, term[0], term)))
	})
}

func isBuiltIn(locale string) bool {
	return locale == "" || locale == "C" || locale == "POSIX" || locale == UTF8
}

// splitLocale takes LANGUAGE[_TERRITORY][.CODESET][@MODIFIER] apart. The codeset comes back as the C library stores it.
func splitLocale(name string) (language, codeset, modifier string) {
	if at := strings.IndexByte(name, '@'); at >= 0 {
		name, modifier = name[:at], name[at:]
	}
	if at := strings.IndexByte(name, '.'); at >= 0 {
		name, codeset = name[:at], strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name[at:]))
	}
	return name, codeset, modifier
}

func nearestLocale(name string) string {
	if _, codeset, _ := splitLocale(name); codeset != "" && codeset != ".utf8" {
		return "C"
	}
	return UTF8
}

func (r Root) hasLocale(name string) bool {
	language, codeset, modifier := splitLocale(name)
	stored := language + codeset + modifier
	if strings.Contains(name, "/") {
		return false
	}
	return bytes.Contains(r.archivedLocales(), []byte("\x00"+stored+"\x00")) || r.has(localeDir+stored+"/LC_CTYPE") || r.has(localeDir+name+"/LC_CTYPE")
}

// archivedLocales returns the names in glibc's archive, each between two zero bytes.
func (r Root) archivedLocales() []byte {
	const magic = 0xde020109
	archive, err := r.open(localeDir+"locale-archive", 0)
	if err != nil {
		return nil
	}
	defer archive.Close()
	var header struct {
		Magic              uint32
		_                  [4]uint32
		NamesAt, NamesSize uint32
	}
	if binary.Read(archive, binary.NativeEndian, &header) != nil || header.Magic != magic {
		return nil
	}
	names := make([]byte, 1+min(header.NamesSize, maxRead))
	_, _ = archive.ReadAt(names[1:], int64(header.NamesAt)) // what is cut off matches nothing
	return names
}
