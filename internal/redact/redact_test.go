package redact

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// naive is the definition of Append. names are the secrets' names, sorted.
func naive(secrets map[string]string, names []string, text string, final bool) (out string, held int) {
	var b strings.Builder
	for text != "" {
		best := ""
		for _, name := range names {
			value := secrets[name]
			if !final && len(text) < len(value) && strings.HasPrefix(value, text) {
				return b.String(), len(text)
			}
			if strings.HasPrefix(text, value) && len(value) > len(secrets[best]) {
				best = name
			}
		}
		if best == "" {
			b.WriteByte(text[0])
			text = text[1:]
			continue
		}
		b.WriteString("[redacted:" + best + "]")
		text = text[len(secrets[best]):]
	}
	return b.String(), 0
}

func randomText(r *rand.Rand, alphabet string, n int) string {
	p := make([]byte, n)
	for i := range p {
		p[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(p)
}

func TestAnyChunkingEqualsReplacingInTheWholeText(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		alphabet := []string{"ab", "aaaaaaab", "abc", "abcdefgh"}[r.IntN(4)]
		shortest := MinLength
		if seed%10 == 0 {
			shortest = 1
		}
		values := []string{randomText(r, alphabet, shortest+r.IntN(6))}
		for range []int{0, 1, 3, 6, 40}[r.IntN(5)] {
			other := values[r.IntN(len(values))]
			value := []string{"", other, other[r.IntN(len(other)):]}[r.IntN(3)]
			values = append(values, value+randomText(r, alphabet, max(shortest-len(value), r.IntN(1<<r.IntN(8)))))
		}
		secrets := map[string]string{}
		for i, value := range values {
			secrets[fmt.Sprint("S", i)] = value
		}
		names := slices.Sorted(maps.Keys(secrets))
		text := ""
		for range r.IntN(20) {
			value := values[r.IntN(len(values))]
			text += []string{value, value[:r.IntN(len(value))], randomText(r, alphabet, r.IntN(20))}[r.IntN(3)]
		}

		set := New(secrets)
		want, _ := naive(secrets, names, text, true)
		if got := set.String(text); got != want {
			t.Fatalf("seed %d: String gave %q, want %q", seed, got, want)
		}
		var written bytes.Buffer
		w := set.NewWriter(&written)
		var out, carry []byte
		for rest := text; rest != ""; {
			n := 1 + r.IntN(min(len(rest), 1<<r.IntN(8)))
			src := slices.Concat(carry, []byte(rest[:n]))
			var held int
			out, held, _ = set.Append(out, src, false)
			if _, want := naive(secrets, names, string(src), false); held != want {
				t.Fatalf("seed %d: held %d bytes of %q, want %d", seed, held, src, want)
			}
			carry = src[len(src)-held:]
			_, _ = io.WriteString(w, rest[:n])
			rest = rest[n:]
		}
		out, _, _ = set.Append(out, carry, true)
		w.Flush()
		if string(out) != want || written.String() != want || w.Changed() != (want != text) {
			t.Fatalf("seed %d: Append gave %q and Writer %q (changed: %v), want %q", seed, out, &written, w.Changed(), want)
		}
	}
}

func TestNilSetPassesEverything(t *testing.T) {
	set := New(map[string]string{"EMPTY": ""})
	if set != nil || set.ForTerminal() != nil || set.Longest() != 0 || set.String("text") != "text" {
		t.Fatal("a set without values is not nil, or does something")
	}
	if out, held, changed := set.Append([]byte("a"), []byte("b"), false); string(out) != "ab" || held != 0 || changed {
		t.Errorf("Append gave %q, %d, %v", out, held, changed)
	}
}

func TestForTerminalMatchesBothLineEnds(t *testing.T) {
	set := New(map[string]string{"KEY": "first\nsecond"})
	const text = "first\nsecond first\r\nsecond"
	if got := set.ForTerminal().String(text); got != "[redacted:KEY] [redacted:KEY]" {
		t.Errorf("for a terminal: %q", got)
	}
	if got := set.String(text); got != "[redacted:KEY] first\r\nsecond" {
		t.Errorf("for a pipe: %q", got)
	}
	if got := set.ForTerminal().ForTerminal().Longest(); got != len("first\r\nsecond") {
		t.Errorf("Longest is %d", got)
	}
}

func TestWhitespaceThatAShellChanges(t *testing.T) {
	for _, c := range []struct{ value, printed, want string }{
		{"password ", "password\n", "[redacted:T]\n"},
		{"password\n", "password\n", "[redacted:T]\n"},
		{"\t password\r\n", "<password\r>", "<[redacted:T]\r>"},
		{"\ufeff password", "\ufeff password", "[redacted:T]"},
		{"first\r\n\r\nsecond\r\n", "first\r \r second\r\n", "[redacted:T]\r\n"},
		{"pass \t word", "pass word, pass\nword, password", "[redacted:T], [redacted:T], [redacted:T]"},
		{"pass123 ", "pass123\n", "[redacted:T]\n"},
		{"a        b", "a b, ab, a        b", "a b, ab, [redacted:T]"}, // too short to be told from other output
	} {
		if got := New(map[string]string{"T": c.value}).String(c.printed); got != c.want {
			t.Errorf("%q printed as %q gave %q, want %q", c.value, c.printed, got, c.want)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWriterPassesTheCallersBytesAndErrors(t *testing.T) {
	text := []byte("nothing of interest")
	for _, set := range []*Set{nil, New(map[string]string{"A": "password"})} {
		w := set.NewWriter(writerFunc(func(p []byte) (int, error) {
			if &p[0] != &text[0] {
				t.Error("the bytes were copied")
			}
			return 0, io.ErrClosedPipe
		}))
		if _, err := w.Write(text); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("Write gave %v", err)
		}
	}
}

func twentySecrets(r *rand.Rand) *Set {
	secrets := map[string]string{"PASSWORD": "the password", "URL": "postgres://app:hunter22@db/shop"}
	for i, n := range []int{8, 8, 9, 10, 12, 16, 20, 20, 24, 32, 32, 36, 40, 40, 64, 100, 1700, 64 << 10} {
		secrets[fmt.Sprint("S", i)] = randomText(r, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", n)
	}
	return New(secrets)
}

func BenchmarkWriter(b *testing.B) {
	const size, chunk = 1 << 20, 32 << 10
	licence, err := os.ReadFile("../../LICENSE")
	if err != nil {
		b.Fatal(err)
	}
	random := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	twenty := twentySecrets(rand.New(rand.NewPCG(1, 0)))
	nearMiss := New(map[string]string{"LONG": strings.Repeat("a", 64<<10-1) + "b", "SHORT": "aaaaaaaa"})
	for _, c := range []struct {
		name string
		set  *Set
		text []byte
	}{
		{"text", twenty, bytes.Repeat(licence, size/len(licence)+1)},
		{"base64", twenty, base64.StdEncoding.AppendEncode(nil, random)},
		{"random", twenty, random},
		{"near-misses", nearMiss, bytes.Repeat([]byte("a"), size)},
		{"no-secrets", nil, random},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(size)
			b.ReportAllocs()
			w := c.set.NewWriter(io.Discard)
			for b.Loop() {
				for p := range slices.Chunk(c.text[:size], chunk) {
					_, _ = w.Write(p)
				}
			}
		})
	}
}
