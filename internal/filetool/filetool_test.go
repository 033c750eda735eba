package filetool

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

const (
	token = "s3cr3t-t0ken-value"
	key   = "first line\nsecond line"
	pem   = "-----BEGIN KEY-----\nAAAAAAAAAAAAAAAAAAAA\nBBBBBBBBBBBBBBBBBBBB\n-----END KEY-----"
)

// workdir is a directory that requests are confined to.
type workdir struct {
	*testing.T
	dir string
}

func newWorkdir(t *testing.T, files ...string) workdir {
	w := workdir{t, filepath.Join(t.TempDir(), "work")}
	w.must(os.Mkdir(w.dir, 0o755))
	for i := 0; i < len(files); i += 2 {
		w.must(os.MkdirAll(filepath.Dir(w.path(files[i])), 0o755))
		w.must(os.WriteFile(w.path(files[i]), []byte(files[i+1]), 0o644))
	}
	return w
}

func (w workdir) path(name string) string { return filepath.Join(w.dir, name) }

func (w workdir) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w workdir) has(name, want string) {
	w.Helper()
	if got, err := os.ReadFile(w.path(name)); err != nil || string(got) != want {
		w.Errorf("%s has %q (%v), want %q", name, got, err, want)
	}
}

func (w workdir) send(r Request, content io.Reader) Answer {
	w.Helper()
	r.Confined, r.MaxBytes, r.Secrets = true, cmp.Or(r.MaxBytes, 32<<10), map[string][]byte{"TOKEN": []byte(token), "KEY": []byte(key), "PEM": []byte(pem)}
	var in, out bytes.Buffer
	_ = Send(&in, r, content) // content that fails leaves the request cut off
	failed := Serve(w.dir, &in, &out)
	answer, rest, err := Receive(&out)
	if err != nil || (failed == nil) != (answer.Error == nil) {
		w.Errorf("%+v: %v, and %v", r, err, failed)
	}
	got, _ := io.ReadAll(rest)
	answer.Text += string(got)
	return answer
}

func (w workdir) do(r Request, content ...string) Answer {
	w.Helper()
	answer := w.send(r, strings.NewReader(strings.Join(content, "")))
	if answer.Error != nil {
		w.Errorf("%s %s: %v", r.Op, r.Path, answer.Error)
	}
	return answer
}

func (w workdir) refuses(r Request, says string, content ...string) {
	w.Helper()
	if answer := w.send(r, strings.NewReader(strings.Join(content, ""))); answer.Error == nil || !strings.Contains(answer.Error.Message, says) {
		w.Errorf("%+v gave %v, want an error with %q", r, answer.Error, says)
	}
}

func TestAnEditKeepsWhatItDoesNotTouch(t *testing.T) {
	crlfKey := strings.ReplaceAll(key, "\n", "\r\n")
	for _, c := range []struct{ file, old, new, want string }{
		{"a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\n", "a\r\nx\r\ny\r\nc\r\n"},
		{"a\r\nb\r\n", "a\r\nb", "x\r\ny", "x\r\ny\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "new\na\nb\nc\nD", "new\na\nb\r\nc\nD\r\n"},
		{"a\nb\r\n", "b", "b\nc", "a\nb\r\nc\r\n"},
		{"a\r\r\nb\rc\n", "c", "d", "a\r\r\nb\rd\n"},
		{"a\nb\n", "a\n", "a\r\n", "a\r\nb\n"},
		{"a\r\nb\r\n", "a\r\nb\r\n", "a\nb\n", "a\nb\n"},
		{"\ufeffa\ncaf\xe9\nb", "b", "$1 \\1", "\ufeffa\ncaf\xe9\n$1 \\1"},
		{"T=" + token + "\nD=0\n", "D=0", "D=1", "T=" + token + "\nD=1\n"},
		{"T=" + token + "\r\nD=0\r\n", "T=[redacted:TOKEN]\nD=0", "D=1\nT=\"[redacted:TOKEN]\"", "D=1\r\nT=\"" + token + "\"\r\n"},
		{"TOKEN=" + token, "TOKEN", "NAME", "NAME=" + token},
		{"T=" + token + "\n", "[redacted:TOKEN]", "$TOKEN", "T=$TOKEN\n"},
		{"a\n" + key + "\nb\n", "[redacted:KEY]\nb", "[redacted:KEY]\nc", "a\n" + key + "\nc\n"},
		{"a\r\n" + crlfKey + "\r\nb", "a\n[redacted:KEY]", "z\ny\n[redacted:KEY]", "z\r\ny\r\n" + crlfKey + "\r\nb"},
		{"log [redacted:TOKEN] a", "] a", "] b", "log [redacted:TOKEN] b"},
	} {
		w := newWorkdir(t, "f", c.file)
		w.do(Request{Op: Edit, Path: "f", Old: c.old, New: c.new})
		w.has("f", c.want)
	}
	w := newWorkdir(t, "f", "x\r\n"+token+"x\nx")
	if n := w.do(Request{Op: Edit, Path: "f", Old: "x", New: "y\nz", All: true}).Replaced; n != 3 {
		t.Errorf("replaced %d", n)
	}
	w.has("f", "y\r\nz\r\n"+token+"y\nz\ny\nz")
	w.do(Request{Op: Edit, Path: "f", Old: "\r\n", New: "\n", All: true})
	w.has("f", "y\nz\n"+token+"y\nz\ny\nz")
}

func TestAnEditThatIsRefusedChangesNothing(t *testing.T) {
	const file = "one one\naaa\n\tindented\nT=" + token + "\n" + key + "\nend :TOKEN]"
	w := newWorkdir(t, "f", file)
	for _, c := range [][3]string{
		{"one", "two", "2 times"}, {"aa", "b", "more than once"}, {"none", "x", "not in the file"}, {"", "x", "empty"}, {"end", "end", "the same"},
		{"  indented", "x", "other spaces"},
		{"T=s3cr", "x", "not in the file"}, {token, "x", "not in the file"},
		{"end", "[redacted:TOKEN]", "in place of a secret"}, {"end ", "[redacted", "in place of a secret"},
		{"T=[redacted:TOKEN]", "[redacted:TOKEN][redacted:TOKEN]", "in place of a secret"},
		{"T=[redacted", "T=[", "a part of"}, {"[redacted:KEY]\nend", "end", "a part of"},
		{"[redacted:KEY]\n[redacted:KEY]", "[redacted:KEY] \n[redacted:KEY]", "in place of a secret"},
	} {
		w.refuses(Request{Op: Edit, Path: "f", Old: c[0], New: c[1]}, c[2])
	}
	w.has("f", file)
}

func TestAnIndentedSecretIsHiddenAndKept(t *testing.T) {
	indented := strings.ReplaceAll("key: |\n"+pem, "\n", "\n  ")
	const shown = "  [redacted:PEM]\n  [redacted:PEM]\n"
	w := newWorkdir(t, "f", indented)
	if got := w.do(Request{Op: Read, Path: "f"}).Text; !strings.Contains(got, shown) {
		t.Errorf("read %q", got)
	}
	if got := w.do(Request{Op: Search, Pattern: "AAAA"}); strings.Contains(fmt.Sprint(got), "AAAA") {
		t.Errorf("found %+v", got)
	}
	w.refuses(Request{Op: Edit, Path: "f", Old: shown, New: "  [redacted:PEM]\n"}, "a part of")
	w.do(Request{Op: Edit, Path: "f", Old: shown, New: strings.ReplaceAll(shown, "  ", "\t")})
	w.has("f", strings.NewReplacer("  A", "\tA", "  B", "\tB").Replace(indented))
}

func TestASecretDoesNotTakeThePlaceOfALabelInTheFile(t *testing.T) {
	const file, shown = "# [redacted:TOKEN]\nT=" + token, "# [redacted:TOKEN]\nT=[redacted:TOKEN]"
	w := newWorkdir(t, "f", file)
	w.refuses(Request{Op: Edit, Path: "f", Old: shown, New: "#" + shown}, "edit the two places apart")
	w.has("f", file)
}

func TestEditsAtOnceLoseNothing(t *testing.T) {
	w := newWorkdir(t, "f", "0 1 2 3 4 5 6 7")
	var edits sync.WaitGroup
	for i := range 8 {
		edits.Go(func() { w.do(Request{Op: Edit, Path: "f", Old: fmt.Sprint(i), New: "x"}) })
	}
	edits.Wait()
	w.has("f", "x x x x x x x x")
}

func TestAWriteKeepsTheFile(t *testing.T) {
	w := newWorkdir(t, "script", "old", "linked", "old and long", "dos", "\ufeffa\r\n", "latin", "caf\xe9")
	w.must(errors.Join(os.Chmod(w.path("script"), 0o751), os.Link(w.path("linked"), w.path("other")), os.Symlink(w.path("script"), w.path("link")),
		os.Symlink("made", w.path("dangling"))))
	for _, name := range []string{"link", "linked", "dangling", "new/deep/file"} {
		w.do(Request{Op: Write, Path: name}, "new\n")
	}
	for _, name := range []string{"script", "other", "made", "new/deep/file"} {
		w.has(name, "new\n")
	}
	if info, _ := os.Stat(w.path("script")); info.Mode() != 0o751 {
		t.Errorf("the mode is %v", info.Mode())
	}
	w.do(Request{Op: Put, Path: "other"}, "new, and longer than before")
	w.has("linked", "new, and longer than before")
	w.do(Request{Op: Write, Path: "dos"}, "b\nc\n")
	w.has("dos", "\ufeffb\r\nc\r\n")
	w.do(Request{Op: Put, Path: "dos"}, "b\n\x00")
	w.has("dos", "b\n\x00")
	w.refuses(Request{Op: Write, Path: "dos"}, "binary", "text")
	w.refuses(Request{Op: Write, Path: "made"}, "NUL", "a\x00")
	w.do(Request{Op: Write, Path: "made"})
	w.has("made", "")
	w.refuses(Request{Op: Write, Path: "latin"}, "not UTF-8", "caf\ufffd!")
}

func TestAFailedWriteLeavesNoTrace(t *testing.T) {
	w := newWorkdir(t, "f", "precious")
	for _, op := range []string{Write, Put} {
		for _, name := range []string{"f", "new/dir/f"} {
			w.refuses(Request{Op: op, Path: name}, "in place of a secret", strings.Repeat("x", 32<<10-5), "[redacted:KEY]")
			if w.send(Request{Op: op, Path: name}, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe))).Error == nil {
				t.Errorf("%s took half of the content", op)
			}
		}
	}
	w.has("f", "precious")
	if left, _ := os.ReadDir(w.dir); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}

func TestNothingLeadsOutOrHangs(t *testing.T) {
	w := newWorkdir(t, "../outside/file", "theirs", "../work-2/file", "theirs", "sub/file", "ours")
	w.must(errors.Join(os.Symlink("../outside", w.path("up")), os.Symlink(w.path("../outside/new"), w.path("dangling")),
		os.Symlink("loop", w.path("loop")), syscall.Mkfifo(w.path("fifo"), 0o600)))
	for _, op := range []string{Read, Get, Write, Put, Edit, List, Search} {
		r := Request{Op: op, Old: "theirs", New: "x", Pattern: "theirs"}
		for _, r.Path = range []string{"../outside/file", "../work-2/file", "up/file", "dangling", "sub/../../outside/none", "up/../outside", w.path("../outside/file")} {
			w.refuses(r, "outside the workdir")
		}
		r.Path = "loop"
		w.refuses(r, "too many levels")
		if r.Path = "fifo"; op != List {
			w.refuses(r, "FIFO")
		}
	}
	w.refuses(Request{Op: List, Glob: "../*"}, "not a glob")
	if found := w.do(Request{Op: Search, Pattern: "theirs", Glob: "up/*"}).Matches; len(found) > 0 {
		t.Errorf("found %v", found)
	}
	for _, path := range []string{w.path("sub/file"), "up/../work/sub/file"} {
		if got := w.do(Request{Op: Read, Path: path}).Text; got != "ours" {
			t.Errorf("%s has %q", path, got)
		}
	}
}

func TestPagesAddUpToTheRedactedFile(t *testing.T) {
	pieces := []string{"text", "世", "\n", "\r\n", token, key, strings.Repeat("é", 50)}
	for seed := range uint64(60) {
		r, file := rand.New(rand.NewPCG(seed, 0)), ""
		for range 30 {
			file += pieces[r.IntN(len(pieces))]
		}
		w, got := newWorkdir(t, "f", file), ""
		for request := (Request{Op: Read, Path: "f", Limit: r.IntN(3), MaxBytes: 4 + r.IntN(80)}); ; {
			page := w.do(request)
			if len(page.Text) > request.MaxBytes || !utf8.ValidString(page.Text) || page.More && page.Text == "" {
				t.Fatalf("seed %d: %+v", seed, page)
			}
			got, request.Offset, request.Column = got+page.Text, page.NextOffset, page.NextColumn
			if !page.More {
				break
			}
		}
		want := strings.NewReplacer(token, "[redacted:TOKEN]", key, "[redacted:KEY]\n[redacted:KEY]").Replace(file)
		if whole := w.do(Request{Op: Get, Path: "f"}).Text; got != want || whole != want {
			t.Fatalf("seed %d: read %q and got %q, want %q", seed, got, whole, want)
		}
	}
}

func TestWhatIsNotTextIsNamed(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
	w := newWorkdir(t, "elf", "\x7fELF\x00", "utf16", "\xff\xfea\x00", "image", png, "large", png+strings.Repeat("x", maxImage),
		"late", strings.Repeat("line\n", 2000)+"\x00", "gif.txt", "GIF89a is a format", "empty", "", "two", "a\nb")
	for name, says := range map[string]string{"elf": "binary", "utf16": "UTF-16", "large": "the limit", "late": "binary", ".": "directory", "none": "no such file"} {
		w.refuses(Request{Op: Read, Path: name}, says)
	}
	w.refuses(Request{Op: Edit, Path: "elf", Old: "E", New: "F"}, "binary")
	w.refuses(Request{Op: Read, Path: "two", Offset: 3}, "ends with line 2")
	if a := w.do(Request{Op: Read, Path: "image"}); string(a.Image) != png || a.ImageType != "image/png" {
		t.Errorf("an image: %+v", a)
	}
	if a := w.do(Request{Op: Read, Path: "gif.txt"}).Text + w.do(Request{Op: Read, Path: "empty"}).Text; a != "GIF89a is a format" {
		t.Errorf("text: %q", a)
	}
}

func TestListAndSearch(t *testing.T) {
	w := newWorkdir(t, "a.go", "\ufeffpackage a\r\n", "src/b.go", "x\n"+key+"\npackage b", "src/c.ts", "T="+token, ".git/d.go", "package d", "binary", "package\x00",
		"long", strings.Repeat("x", 3<<20-3)+"needle"+strings.Repeat("y", 999)+"\nneedle", "many", strings.Repeat("again\n", 200), "src/"+token, "")
	for r, want := range map[*Request]string{
		{Path: "src"}:                          "[{src/b.go file 34 } {src/c.ts file 20 } {src/[redacted:TOKEN] file 0 }]",
		{Glob: "*.go"}:                         "[{a.go file 14 }]",
		{Glob: "**/*.{go,ts}"}:                 "[{a.go file 14 } {src/b.go file 34 } {src/c.ts file 20 }]",
		{Glob: ".git/*"}:                       "[{.git/d.go file 9 }]",
		{Glob: "s*"}:                           "[{src directory 0 }]",
		{Glob: "src/s3*"}:                      "[]",
		{Pattern: `^package \w$`}:              "[{a.go 1 package a} {src/b.go 4 package b}]",
		{Pattern: "package", Path: ".git"}:     "[{.git/d.go 1 package d}]",
		{Pattern: "=", Glob: "*.ts"}:           "[{src/c.ts 1 T=[redacted:TOKEN]}]",
		{Pattern: "T=s|second|t0ken|first li"}: "[]",
		{Pattern: "needle"}:                    "[{long 1 …" + strings.Repeat("x", 100) + "needle" + strings.Repeat("y", 194) + "…} {long 2 needle}]",
	} {
		r.Op = List
		got := fmt.Sprint(w.do(*r).Entries)
		if r.Op = Search; r.Pattern != "" {
			got = fmt.Sprint(w.do(*r).Matches)
		}
		if got != want {
			t.Errorf("%+v gave %s, want %s", *r, got, want)
		}
	}
	if a := w.do(Request{Op: Search, Pattern: "again"}); len(a.Matches) != maxMatches || !a.More {
		t.Errorf("%d matches, and more is %v", len(a.Matches), a.More)
	}
	if a := w.do(Request{Op: List, MaxBytes: 100}); len(a.Entries) != 2 || !a.More {
		t.Errorf("%v, and more is %v", a.Entries, a.More)
	}
	w.refuses(Request{Op: Search, Pattern: "("}, "RE2")
}
