package shell

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
)

// A recorder keeps the arguments of the last command.
type recorder struct{ args []string }

func (r *recorder) Run(c Command) string {
	r.args = c.Args[1:]
	return ""
}
func (*recorder) Builtin(Command) {}
func (*recorder) Write(string)    {}
func (*recorder) Notice(Event)    {}

// These texts only print their arguments, so the real bash can confirm them.
func TestWordsExpandAsInBash(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("bash is not installed")
	}
	for _, text := range []string{
		`show a\ b 'c d' "e\"f\g" '' $'\x41\101\u0041\n\z' a""b`,
		`show {a,b}{c,d} x{,y} {a} "{a,b}" \{a,b} {a,{b,c}}`,
		`show a{8..11} {1..1}`,
		`show ~ ~/a "~" a~ \~`,
		`a=' 1  2 '; show $a "$a" x${a}y`,
		`a=; show $a "$a" ${a:-b} ${a:+c}`,
		`a=(1 '2 3'); a+=(4); show "${a[@]}" "${a[*]}" ${a[1]} $a`,
		`set -- a 'b c'; shift; show "$@" x"$@"y "$2"`,
		`set --; show a "$@"`,
		`a=x.tar; a+=.gz; show ${a%.gz} ${a#x}`,
		`IFS=:; a=b:c; show $a`,
		`show $(echo a b) "$(printf '%s-' a b)" "$(echo -n a; echo -e 'b\tc')"`,
		`a=1; f() { local a=2; }; f; (a=3); show $a`,
	} {
		bash := exec.Command("bash", "-c", `show() { printf '%s|' "$@"; }; `+text)
		bash.Env = []string{"HOME=/home/a"}
		want, err := bash.Output()
		if err != nil {
			t.Fatal(err)
		}
		var r recorder
		if err := NewWalker(&r, "/home/a").Walk(text); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(r.args, "|") + "|"; got != string(want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

type panicker struct{ *recorder }

func (panicker) Run(Command) string { panic("a bug") }

func TestPanicBecomesAnError(t *testing.T) {
	if err := NewWalker(panicker{}, "/").Walk("ls"); !errors.Is(err, ErrPanic) {
		t.Errorf("got %v", err)
	}
}
