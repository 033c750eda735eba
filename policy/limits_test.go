package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/policy"
)

const longest = 131071

// fill repeats unit between head and tail, up to the longest text allowed.
func fill(head, unit, tail string) string {
	return head + strings.Repeat(unit, (longest-len(head)-len(tail))/len(unit)) + tail
}

func nest(open, middle, end string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

func doublingCalls() string {
	var text strings.Builder
	for i := range 40 {
		fmt.Fprintf(&text, "f%d() { f%d; f%[2]d; }; ", i, i+1)
	}
	return text.String() + "f0"
}

// A bigText has the rule that decides it under people; none means allowed.
type bigText struct{ name, text, rule string }

func bigTexts() []bigText {
	const deep, work, seen = "limit.depth", "limit.expansion", "power.off"
	return []bigText{
		{"longest", fill("echo ", "a", ""), ""},
		{"one byte more", fill("echo ", "a", "") + "a", "limit.length"},
		{"zero byte", "ls\x00", "text.nul"},

		{"parentheses", fill("", "(", ""), deep},
		{"subshells", fill("", "( ", ""), deep},
		{"substitutions", fill("", "$(", ""), deep},
		{"quoted substitutions", fill("", `"$(`, ""), deep},
		{"process substitutions", fill("", "<(", ""), deep},
		{"blocks", fill("", "{ ", ""), deep},
		{"defaults", fill("", "${a:-", ""), deep},
		{"indexes", fill("", "${a[", ""), deep},
		{"ifs", fill("", "if ", ""), deep},
		{"functions", fill("", "f() ", ""), deep},
		{"times", fill("", "time ", ""), deep},
		{"here-documents", fill("", "cat <<E\n$(", ""), deep},
		{"arithmetic negations", fill("((", "!", "1))"), deep},
		{"test negations", fill("[[ ", "! ", "a ]]"), deep},
		{"sum", fill("((", "1+", "1))"), deep},
		{"closed blocks", nest("{ ", "ls", "; }", 200), deep},
		{"few wrappers", nest("env ", "ls", "", 200), deep},
		{"few evals", nest("eval ", "ls", "", 200), deep},
		{"eval of itself", `a='eval "$a"'; eval "$a"`, deep},
		{"trap of itself", `a='trap "$a" 0'; eval "$a"`, deep},

		{"wrappers", fill("", "env ", "ls"), work},
		{"evals", fill("", "eval ", "ls"), work},
		{"remote shells", fill("", "ssh a ", "ls"), work},
		{"xargs", fill("", "xargs ", "ls"), work},
		{"finds", fill("", "find a b -exec ", "ls"), work},
		{"brace product", "echo " + strings.Repeat("{a,b}", 40), work},
		{"open braces", fill("echo ", "{", ""), work},
		{"loops", nest("for a in 1 2 3 4; do ", "ls", "; done", 20), work},
		{"calls", doublingCalls(), work},
		{"doubling", "a=a; " + strings.Repeat("a=$a$a; ", 60), work},
		{"doubling array", "a=(a); " + strings.Repeat(`a=("${a[@]}" "${a[@]}"); `, 60), work},
		{"reused format", fill("printf "+strings.Repeat("a", 60000)+"%s", " a", ""), work},

		{"modest nesting", nest("(echo $(", "reboot", ") )", 20), seen},
		{"pipeline", fill("", "a|", "reboot"), seen},
		{"and list", fill("", "a&&", "reboot"), seen},
		{"or list", fill("", "a||", "reboot"), seen},
		{"list", fill("", "a;", "reboot"), seen},
		{"script", fill("", "git add \"$f\" && x=$(ls -l)\n", "reboot"), seen},
		{"elifs", fill("if a; then b; ", "elif a; then b; ", "else reboot; fi"), seen},
		{"directories", fill("", "cd a;", "reboot"), seen},
		{"long home", fill("HOME=/"+strings.Repeat("a", 60000)+";", "cd;", "reboot"), seen},
		{"arguments", fill("rm -rf", " a", ";reboot"), seen},
		{"here-document", fill("cat >a <<E\n", "( { $a if (\n", "E\nreboot"), seen},
		{"SQL", fill("psql <<'E'\n", "insert into a values (1);\n", "E\nreboot"), seen},
		{"negations", fill("reboot\n", "! ", ""), seen},
		{"bangs", fill("reboot\n", "!", ""), seen},
		{"backquotes", fill("reboot\n", "`", ""), seen},
		{"backslashes", fill("reboot\necho `", `\`, "`"), seen},
		{"pending here-documents", fill("reboot\ncat", " <<E", ""), seen},
	}
}

func TestBigTextsAreJudgedOrRefused(t *testing.T) {
	people := named(t, "people")
	for _, big := range bigTexts() {
		d := people.Check(big.text)
		if d.Rule != big.rule || (d.Verdict == policy.Block) != (big.rule != "") {
			t.Errorf("%s: got %+v, want rule %q", big.name, d, big.rule)
		}
		if strings.HasPrefix(big.rule, "limit.") && (d.Family != "unclassifiable" || !strings.Contains(d.Reason, "limit")) {
			t.Errorf("%s: %+v does not name a limit", big.name, d)
		}
	}
}
