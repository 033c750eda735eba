package keyinput

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// feed gives input in two parts, and flushes at its end.
func feed(f *Filter, input string, cut int) (keys string, detach bool) {
	for _, part := range []string{input[:cut], input[cut:]} {
		more, detach := f.Take([]byte(part))
		if keys += string(more); detach {
			return keys, true
		}
	}
	return keys + string(f.Flush()), false
}

func TestTheDetachKeyInEveryEncoding(t *testing.T) {
	for key, want := range map[string]bool{
		"\x1c": true, "\x1b[27;5;92~": true, "\x1b[92;5u": true, "\x1b[92;5:1u": true, "\x1b[92;69u": true, "\x1b[92;197:2u": true,
		"\x1b[92:124;5u": true, "\x1b[1105::92;5u": true, "\x1b[220;43;28;1;8;1_": true,
		`\`: false, "\x1b": false, "\x1b[A": false, "\x1b[92u": false, "\x1b[92;6u": false, "\x1b[92;7u": false, "\x1b[92;5:3u": false,
		"\x1b[93;5u": false, "\x1b[35::92;5u": false, "\x1b[?92;5u": false, "\x1b[27;3;92~": false, "\x1b[28;5;92~": false,
		"\x1b[220;43;28;0;8;1_": false, "\x1b[92;5\r": false, "\x1b]92;5u": false,
	} {
		input := "a" + key + "b"
		for cut := range len(input) {
			keys, detach := feed(&Filter{Detaches: true, Answers: new(Referee).Join()}, input, cut)
			if detach != want || want && keys != "a" || !want && keys != input {
				t.Errorf("%q cut at %d: the program gets %q, and detach is %v", key, cut, keys, detach)
			}
		}
		if keys, detach := feed(&Filter{Answers: new(Referee).Join()}, input, 0); detach || keys != input {
			t.Errorf("%q from the terminal's own client: %q", key, keys)
		}
	}
}

// shared is a terminal with two clients.
type shared struct {
	t    *testing.T
	a, b *Filter
	at   int64
}

func newShared(t *testing.T) *shared {
	r := new(Referee)
	return &shared{t: t, a: &Filter{Answers: r.Join()}, b: &Filter{Answers: r.Join(), Detaches: true}}
}

// print shows output to some clients, a byte at a time.
func (s *shared) print(output string, to ...*Filter) {
	for _, b := range []byte(output) {
		for _, f := range to {
			f.Answers.Show([]byte{b}, s.at, len(to) > 1)
		}
		s.at++
	}
}

func (s *shared) sends(f *Filter, input, want string) {
	s.t.Helper()
	if keys, _ := feed(f, input, len(input)/2); keys != want {
		s.t.Errorf("of %q the program gets %q, want %q", input, keys, want)
	}
}

func TestEachQuestionGetsOneAnswer(t *testing.T) {
	const st = "\x1b\\"
	for question, answer := range map[string]string{
		"\x1b[6n": "\x1b[1;5R", "\x1b[?6n": "\x1b[?3;4;1R", "\x1b[5n": "\x1b[0n", "\x1b[?996n": "\x1b[?997;1n", "\x1b[c": "\x1b[?62;22c", "\x1bZ": "\x1b[?6c",
		"\x1b[>c": "\x1b[>1;10;0c", "\x1b[=c": "\x1bP!|0000" + st, "\x1b[>0q": "\x1bP>|kitty" + st, "\x1b[?u": "\x1b[?0u", "\x1b[?4m": "\x1b[>4;2m",
		"\x1b[?2026$p": "\x1b[?2026;2$y", "\x1b[18t": "\x1b[8;24;80t", "\x1b[14t": "\x1b[4;480;640t", "\x1b[?1;1;0S": "\x1b[?1;0;256S",
		"\x1b]11;?\a": "\x1b]11;rgb:0/0/0\a", "\x1b]4;1;?" + st: "\x1b]4;1;rgb:f/0/0" + st, "\x1b]52;c;?\a": "\x1b]52;c;" + strings.Repeat("QUFB", 9000) + st,
		"\x1bP$qm" + st: "\x1bP1$r0m" + st, "\x1bP+q544e;436f" + st: "\x1bP1+r544e=78" + st + "\x1bP0+r436f" + st, "\x1b_Gi=1,a=q;AAAA" + st: "\x1b_Gi=1;OK" + st,
	} {
		s := newShared(t)
		s.print("text"+question+question, s.a, s.b)
		s.sends(s.b, "x"+answer+answer, "x"+answer+answer)
		s.sends(s.a, answer+"y"+answer+"\x1b[A", "y\x1b[A")
		s.print(question, s.a, s.b)
		s.sends(s.a, answer, answer)
		s.sends(s.b, answer, "")
		s.print(question, s.b)
		s.sends(s.b, answer, answer)
	}
}

func TestALateAnswerIsNotTakenForTheNext(t *testing.T) {
	s := newShared(t)
	s.print("\x1b[6n", s.a, s.b)
	s.sends(s.a, "\x1b[1;1R", "\x1b[1;1R")
	s.print("\x1b[6n", s.a, s.b)
	s.sends(s.b, "\x1b[1;1R", "")
	s.sends(s.a, "\x1b[2;2R", "\x1b[2;2R")
	s.sends(s.b, "\x1b[2;2R", "")
	s.sends(s.b, "\x1b[1;5R", "\x1b[1;5R") // Ctrl-F3
}

func TestAnAnswerDoesNotFollowTheOneThatEndsAProbe(t *testing.T) {
	s := newShared(t)
	s.print("\x1b[?u\x1b[c", s.a, s.b)
	s.sends(s.a, "\x1b[?6c", "\x1b[?6c")
	s.sends(s.b, "\x1b[?0u\x1b[?62c", "")
}

func TestKeysAreLeftAloneOnceNoAnswerIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShared(t)
		s.print("\x1b[6n", s.a, s.b)
		s.sends(s.b, "\x1b[1;1R", "\x1b[1;1R")
		s.sends(s.a, "\x1b]ls\r\x1bPq", "\x1b]ls\r\x1bPq") // typed with Alt
		time.Sleep(answerPatience + 1)
		if keys, _ := s.a.Take([]byte("\x1b[1;5R\x1b")); string(keys) != "\x1b[1;5R\x1b" || s.a.Holding() != 0 {
			t.Errorf("got %q", keys)
		}
	})
}

func FuzzOnlyAnswersAreLost(f *testing.F) {
	f.Add("\x1b[6n\x1b]11;?\a", "a\x1b[1;1R\x1b]11;x\x1b\\\x1b[92;5u", 4)
	f.Fuzz(func(t *testing.T, output, input string, cut int) {
		s := newShared(t)
		s.print(output, s.a, s.b)
		s.sends(s.a, input, input)
		if keys, _ := feed(s.b, input, min(max(cut, 0), len(input))); len(keys) > len(input) {
			t.Errorf("%q became %q", input, keys)
		}
	})
}
