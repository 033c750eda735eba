package credential

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// MaxPushCommands bounds what comes before a push's objects. It is enough for about 8,000 refs.
	MaxPushCommands = 1 << 20
	branches        = "refs/heads/"
)

// ErrBadPush is for a body that git would not have sent.
var ErrBadPush = errors.New("its commands are not those of a git push")

// Branch is an entry of `ask_refs`, as the pattern of a whole ref.
type Branch string

// ParseBranch reads a branch's name, or a ref that begins with "refs/". Either may have a * in it.
func ParseBranch(text string) (Branch, error) {
	ref := strings.TrimSpace(text)
	if name, remote := strings.CutPrefix(ref, "origin/"); remote {
		return "", fmt.Errorf("%.80q is a clone's name for a branch; give the server's, %.80q", text, name)
	}
	if !strings.HasPrefix(ref, "refs/") {
		ref = branches + ref
	}
	if !isRef(strings.ReplaceAll(ref, "*", "x")) {
		return "", fmt.Errorf(`%.80q is not a branch such as "main" or "release/*", or a ref such as "refs/tags/*"`, text)
	}
	return Branch(ref), nil
}

// isRef refuses every name that a server could take for another; see git-check-ref-format(1).
func isRef(ref string) bool {
	odd := func(r rune) bool {
		return unicode.IsControl(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune(` ~^:?*[\`, r)
	}
	return strings.HasPrefix(ref, "refs/") && !strings.ContainsFunc(ref, odd) && !strings.Contains(ref, "..") &&
		!slices.ContainsFunc(strings.Split(ref, "/"), func(part string) bool { return part == "" || part[0] == '.' }) && !strings.HasSuffix(ref, ".")
}

// Update is one command of a push. A commit that is all zeros means that the ref is made or deleted.
type Update struct {
	Ref string `json:"ref"`
	Old string `json:"old"`
	New string `json:"new"`
}

// Branch is the ref's name as people say it.
func (u Update) Branch() string { return strings.TrimPrefix(u.Ref, branches) }

// Guarded returns the updates that a person must approve. Letter case makes no difference, as on some servers' disks.
func (c *Credential) Guarded(updates []Update) []Update {
	return slices.DeleteFunc(slices.Clone(updates), func(u Update) bool {
		return !slices.ContainsFunc(c.AskRefs, func(b Branch) bool { return match(fold(string(b)), fold(u.Ref)) })
	})
}

// IsPush reports whether a server might take a request for a git push.
func IsPush(readings []string, contentType string) bool {
	const service = "git-receive-pack"
	return strings.Contains(fold(contentType), service) ||
		slices.ContainsFunc(readings, func(path string) bool { return strings.Contains(fold(path), "/"+service) })
}

// ReadPush reads the commands at the start of a push, and no further; see gitprotocol-pack(5).
func ReadPush(body io.Reader) (updates []Update, err error) {
	body = io.LimitReader(body, MaxPushCommands)
	for {
		packet, err := readPacket(body)
		line, _, _ := strings.Cut(strings.TrimSuffix(packet, "\n"), "\x00") // capabilities follow
		var more []Update
		switch id, shallow := strings.CutPrefix(line, "shallow "); {
		case errors.Is(err, errFlush):
			return updates, nil
		case err != nil:
		case line == "push-cert":
			more, err = readCertificate(body)
		case !shallow || !isCommit(id):
			more, err = parseUpdates(line)
		}
		if err != nil {
			return nil, err
		}
		updates = append(updates, more...)
	}
}

var errFlush = errors.New("a flush packet")

func readPacket(body io.Reader) (string, error) {
	var head [4]byte
	_, err := io.ReadFull(body, head[:])
	size, syntax := strconv.ParseUint(string(head[:]), 16, 16)
	switch {
	case err != nil || syntax != nil || size != 0 && size <= uint64(len(head)):
		return "", ErrBadPush
	case size == 0:
		return "", errFlush
	}
	packet := make([]byte, int(size)-len(head))
	if _, err := io.ReadFull(body, packet); err != nil {
		return "", ErrBadPush
	}
	return string(packet), nil
}

// readCertificate reads the commands of a signed push. They stand between its header and its signature, cut into packets anywhere.
func readCertificate(body io.Reader) ([]Update, error) {
	var text strings.Builder
	for {
		packet, err := readPacket(body)
		if err != nil || strings.Contains(packet, "\x00") {
			return nil, ErrBadPush
		}
		if packet == "push-cert-end\n" {
			break
		}
		text.WriteString(packet)
	}
	_, rest, _ := strings.Cut(text.String(), "\n\n")
	commands, signature, signed := strings.Cut(rest, "\n-----BEGIN ")
	if !signed || strings.Contains(signature, " refs/") { // git takes the last such line for the signature
		return nil, ErrBadPush
	}
	return parseUpdates(strings.Split(commands, "\n")...)
}

func parseUpdates(lines ...string) (updates []Update, err error) {
	for _, line := range lines {
		words := strings.Split(line, " ")
		if len(words) != 3 || !isCommit(words[0]) || !isCommit(words[1]) || !isRef(words[2]) {
			return nil, ErrBadPush
		}
		updates = append(updates, Update{Ref: words[2], Old: strings.ToLower(words[0]), New: strings.ToLower(words[1])})
	}
	return updates, nil
}

// isCommit takes a SHA-1 or a SHA-256.
func isCommit(id string) bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdefABCDEF") == ""
}
