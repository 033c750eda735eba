package filetool

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func (j *job) edit() (Answer, error) {
	switch j.Old {
	case "":
		return Answer{}, errorf(Invalid, "old is empty; give the text to replace, or write the whole file")
	case j.New:
		return Answer{}, errorf(Invalid, "old and new are the same; give the text as it should be in new")
	}
	unlock, err := j.lockDirectory()
	if err != nil {
		return Answer{}, err
	}
	defer unlock()
	before, err := j.load()
	if err != nil {
		return Answer{}, err
	}
	after, replaced, err := j.apply(before)
	if err != nil {
		return Answer{}, err
	}
	if len(j.labels.Find(after)) > len(j.labels.Find(before)) {
		return Answer{}, errLabel
	}
	answer, err := j.replace(func(w io.Writer) error {
		_, err := w.Write(after)
		return err
	})
	answer.Replaced = replaced
	return answer, err
}

// lockDirectory keeps two edits from losing each other's change. A lock on the file would not outlast its replacement.
func (p place) lockDirectory() (unlock func(), err error) {
	dir, err := p.root.OpenFile(filepath.Dir(p.name), unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	// No edit takes this long, so after that the lock is some other program's, and not about this file.
	deadline := time.Now().Add(patience / 4)
	for errors.Is(unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
	return func() { dir.Close() }, nil
}

// apply returns the file with the request's replacements. It looks for Old in the file as it is shown, so that whether
// that is found says nothing about a secret.
func (j *job) apply(file []byte) (edited []byte, count int, err error) {
	v, old := newView(file, j.secrets), withLF(j.Old)
	done, keepsEndings := 0, !j.changesEndings()
	for from, to := range v.find(old) {
		count++
		if count > 1 && !j.All {
			continue
		}
		part, err := v.part(from, to)
		if err != nil {
			return nil, 0, err
		}
		if len(part.secrets) > 0 && len(j.labels.Find(file[part.from:part.to])) > 0 {
			return nil, 0, errTwoLabels
		}
		text := part.before + j.New + part.after
		if keepsEndings {
			text = withEndings(withLF(text), string(file[part.from:part.to]), v.endingNear(part.from))
		}
		if text, err = part.withSecrets(text); err != nil {
			return nil, 0, err
		}
		edited = append(append(edited, file[done:part.from]...), text...)
		done = part.to
		if len(edited)+len(file)-done > maxEdited {
			return nil, 0, errorf(Invalid, "it would be over the limit of %d MiB; change it with a command such as sed", maxEdited>>20)
		}
	}
	switch {
	case count == 0:
		return nil, 0, errorf(Invalid, "old is not in the file%s", whyMissing(v.text, old))
	case count > 1 && !j.All:
		return nil, 0, errorf(Invalid, "old is in the file %d times; add text around it to make it unique, or set all", count)
	case !j.All && v.overlaps(old):
		return nil, 0, errorf(Invalid, "old is in the file more than once, overlapping itself; add text around it to make it unique")
	}
	return append(edited, file[done:]...), count, nil
}

// changesEndings reports whether New has its line endings on purpose.
func (j *job) changesEndings() bool {
	return withLF(j.Old) == withLF(j.New) || !strings.Contains(j.Old, "\r\n") && strings.Contains(j.New, "\r\n")
}

func whyMissing(text []byte, old string) string {
	withoutSpace := func(text []byte) []byte {
		return bytes.Map(func(r rune) rune {
			if r == ' ' || r == '\t' || r == '\n' {
				return -1
			}
			return r
		}, text)
	}
	switch bare := withoutSpace([]byte(old)); {
	case strings.Contains(old, "\ufffd"):
		return "; \ufffd may stand for a byte that is not UTF-8, so leave it out of old"
	case len(bare) > 0 && bytes.Contains(withoutSpace(text), bare):
		return ", except with other spaces, tabs or line breaks; read it again, and copy the text exactly"
	}
	return "; read it again, and copy the text exactly"
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// withEndings gives each line of text, which has LF, the ending of the line of old that it stands for. That is the same line if old
// has it, and otherwise the one in its place.
func withEndings(text, old, usual string) string {
	var endings []string
	ofLine := map[string][]string{}
	for line := range strings.Lines(old) {
		if bare, ended := strings.CutSuffix(withLF(line), "\n"); ended {
			endings = append(endings, line[len(bare):])
			ofLine[bare] = append(ofLine[bare], line[len(bare):])
		}
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines[:len(lines)-1] {
		if same := ofLine[line]; len(same) > 0 {
			usual, ofLine[line] = same[0], same[1:]
		} else if i < len(endings) {
			usual = endings[i]
		}
		lines[i] += usual
	}
	return strings.Join(lines, "")
}
