package patch

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint"
)

const (
	plain      = unix.S_IFREG | 0o644
	executable = unix.S_IFREG | 0o755
	link       = unix.S_IFLNK | 0o777
)

func file(mode uint32, content string) checkpoint.File {
	return checkpoint.File{Mode: mode, Size: int64(len(content)), Content: []byte(content)}
}

func change(path string, from, to checkpoint.File) checkpoint.Change {
	c := checkpoint.Change{Path: path, Change: checkpoint.Modified, From: from, To: to}
	c.To.Differs = !bytes.Equal(from.Content, to.Content) || kind(from) != kind(to)
	if from.Mode == 0 {
		c.Change = checkpoint.Added
	} else if to.Mode == 0 {
		c.Change = checkpoint.Deleted
	}
	return c
}

func printed(t *testing.T, w Writer, changes ...checkpoint.Change) string {
	t.Helper()
	var text strings.Builder
	w.To = &text
	for _, c := range changes {
		if err := w.Write(c); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func randomFile(random *rand.Rand) checkpoint.File {
	pieces := []string{"a\n", "b\n", "\n", "c", "crlf\r\n", "-- x\n", "++ b\n", "@@\n", "caf\xe9\n", "é\n", "\t\n", "\\ No\n", "diff --git a/x b/x\n", "\x1b[2J", "\r", "\u202e"}
	var content string
	for range random.IntN(12) {
		content += pieces[random.IntN(len(pieces)-random.IntN(2)*3)]
	}
	switch random.IntN(6) {
	case 0:
		return checkpoint.File{}
	case 1:
		return file(link, "target"+content)
	case 2:
		return file(executable, content)
	}
	return file(plain, content)
}

func put(path string, f checkpoint.File) error {
	switch f.Mode {
	case 0:
		return nil
	case link:
		return os.Symlink(string(f.Content), path)
	}
	return os.WriteFile(path, f.Content, os.FileMode(f.Mode).Perm())
}

func get(path string) checkpoint.File {
	if target, err := os.Readlink(path); err == nil {
		return file(link, target)
	}
	info, err := os.Stat(path)
	if err != nil {
		return checkpoint.File{}
	}
	content, _ := os.ReadFile(path)
	return file(map[bool]uint32{true: executable, false: plain}[info.Mode()&0o100 != 0], string(content))
}

func TestGitAppliesWhatIsPrintedAndATerminalShowsIt(t *testing.T) {
	names := []string{"a", "two words", "end ", " start", `q"uote`, `back\slash`, "new\nline", "tab\t", "é", "caf\xe9", "\x1b[31m", "x b", "-dash", "\u202e"}
	for seed := range uint64(25) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		want := map[string]checkpoint.File{}
		changes := []checkpoint.Change{change(".git/hooks/x", checkpoint.File{}, file(plain, "hook\n"))}
		for _, name := range names {
			from, to := randomFile(random), randomFile(random)
			if random.IntN(4) == 0 && kind(from) == unix.S_IFREG {
				to = file(from.Mode^0o111, string(from.Content))
			}
			if err := put(filepath.Join(dir, name), from); err != nil {
				t.Fatal(err)
			}
			want[name] = to
			if from.Mode != 0 || to.Mode != 0 {
				changes = append(changes, change(name, from, to))
			}
			if random.IntN(3) == 0 {
				changes = append(changes, change("binary", file(plain, "\x00a"), file(plain, "\x00b")))
			}
		}
		text := printed(t, Writer{}, changes...)
		if strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "\x00\x1b\r\u202e") {
			t.Fatalf("seed %d: a control character in %q", seed, text)
		}
		git := exec.Command("git", "apply", "--whitespace=nowarn")
		git.Dir, git.Stdin, git.Env = dir, strings.NewReader(text), []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatalf("seed %d: %v: %s\n%s", seed, err, output, text)
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if got := get(filepath.Join(dir, name)); fmt.Sprint(got) != fmt.Sprint(want[name]) {
				t.Fatalf("seed %d: %q is %v, not %v, after\n%s", seed, name, got, want[name], text)
			}
		}
	}
}

func TestWhatGitCannotApplyIsNamed(t *testing.T) {
	large, none := checkpoint.File{Mode: plain, Size: 5 << 20}, checkpoint.File{}
	for want, c := range map[string]checkpoint.Change{
		"# d: directory added\n":                                   change("d", none, file(unix.S_IFDIR|0o755, "")),
		"# p: FIFO deleted\n":                                      change("p", file(unix.S_IFIFO|0o644, ""), none),
		"# big: large file (5MiB) added\n":                         change("big", none, large),
		"# f: mode 0644 became 0600\n":                             change("f", file(plain, "x"), file(unix.S_IFREG|0o600, "x")),
		"# f: only its time of modification changed\n":             change("f", file(plain, "x"), file(plain, "x")),
		"\nBinary files /dev/null and b/f differ\n":                change("f", none, file(plain, "\x00")),
		"# .git: 1 file of git's own changed; --path shows them\n": change(".git/refs/heads/main", none, file(plain, "1\n")),
	} {
		if got := printed(t, Writer{}, c); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	got := printed(t, Writer{Paths: []string{".git"}}, change(".git/HEAD", file(plain, "1\n"), file(plain, "2\n")))
	if want := "# .git/HEAD: modified\n# @@ -1,1 +1,1 @@\n# -1\n# +2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatCountsLines(t *testing.T) {
	got := printed(t, Writer{Stat: true}, change("a", file(plain, "1\n2\n"), file(plain, "+1\n2\n3\n")), change("b\n", file(plain, "\x00"), checkpoint.File{}))
	if want := "modified  +2 -1        a\ndeleted   binary file  \"b\\012\"\n2 files changed, 2 lines added, 1 removed\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
