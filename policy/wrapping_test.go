package policy_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/berth-ssh/berth/policy"
)

// wrappers each run the shell text that replaces TEXT, or that is quoted in
// place of WORD.
func wrappers() []string {
	return []string{
		"true\nTEXT", "{ TEXT\n}", "( TEXT\n) &", "true && { TEXT\n} | cat", "x=$( TEXT\n)", ": <( TEXT\n)",
		"if a; then TEXT\nfi", "for once in 1; do TEXT\ndone", "case a in *) TEXT\n;; esac",
		"wrapped() { TEXT\n}; wrapped", `echo "${unset:-$( TEXT` + "\n" + `)}"`,
		"sh -c WORD", "eval WORD", "trap WORD EXIT", "text=WORD; eval \"$text\"", "su -c WORD",
		"sudo -u root env A=1 timeout 5 /bin/bash -lc WORD", "nohup nice -n 1 flock lock -c WORD",
		"find . -maxdepth 0 -exec true ';' && command watch WORD", "tmux new -d WORD",
		"printf %s WORD | sh", "bash <<< WORD", "source <(echo WORD)",
	}
}

// requote spells text as one word, with another kind of quoting for each piece.
func requote(r *rand.Rand, text string) string {
	var word strings.Builder
	for rest := []rune(text); len(rest) > 0; {
		n := 1 + r.IntN(min(len(rest), 12))
		piece := string(rest[:n])
		rest = rest[n:]
		switch style := r.IntN(4); {
		case style == 0 || strings.ContainsAny(piece, "\r\n"):
			word.WriteString("$'")
			for _, c := range []byte(piece) {
				fmt.Fprintf(&word, `\x%02x`, c)
			}
			word.WriteString("'")
		case style == 1:
			word.WriteString("'" + strings.ReplaceAll(piece, "'", `'\''`) + "'")
		case style == 2:
			word.WriteString(`"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(piece) + `"`)
		default:
			word.WriteString(`\` + strings.Join(strings.Split(piece, ""), `\`))
		}
	}
	return word.String()
}

func requoteWords(r *rand.Rand, command string) string {
	words := strings.Fields(command)
	for i, word := range words {
		words[i] = requote(r, word)
	}
	return strings.Join(words, " ")
}

func enclosable(text string) bool {
	_, err := syntax.NewParser().Parse(strings.NewReader("{ "+text+"\n}"), "")
	return err == nil
}

func TestWrappingAndRequotingNeverWeakenAVerdict(t *testing.T) {
	own := []sample{{Command: "terraform -chdir=a apply"}, {Command: "kubectl -n a apply -f b"}, {Command: "git push origin main"},
		{Command: "PATH=. go test"}, {Command: "./go test"}, {Command: "go test > main.go"}, {Command: "python3 -m pip install a"}}
	for name, p := range map[string]*policy.Policy{"guarded": named(t, "guarded"), "strict": named(t, "strict"), "custom": ci(t)} {
		t.Run(name, func(t *testing.T) { neverWeakened(t, p, append(allSamples(t), own...)) })
	}
}

func neverWeakened(t *testing.T, p *policy.Policy, samples []sample) {
	strictness := map[policy.Verdict]int{policy.Allow: 0, policy.Ask: 1, policy.Block: 2}
	r, wrappers := rand.New(rand.NewPCG(1, 2)), wrappers()
	for _, s := range samples {
		plain := p.Check(s.Command)
		// An unknown input or a syntax error is not the same thing inside a
		// wrapper, which may supply the input or complete the syntax.
		if plain.Verdict == policy.Allow || s.Family == "unclassifiable" || !enclosable(s.Command) {
			continue
		}
		for range 4 {
			text := s.Command
			if !strings.ContainsAny(text, "\n\\'\"`$~=;&|<>(){}!#") && !strings.HasPrefix(text, "coproc") {
				text = requoteWords(r, text)
			}
			for range r.IntN(4) {
				wrapper := wrappers[r.IntN(len(wrappers))]
				text = strings.NewReplacer("TEXT", text, "WORD", requote(r, text)).Replace(wrapper)
			}
			if d := p.Check(text); strictness[d.Verdict] < strictness[plain.Verdict] || d.Family == "unclassifiable" && plain.Family != "unlisted" {
				t.Errorf("%q is %s, but %.300q is %s (%s)", s.Command, plain.Verdict, text, d.Verdict, d.Rule)
				break
			}
		}
	}
}
