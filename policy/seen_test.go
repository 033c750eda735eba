package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/policy"
)

func joined(lists [][]string) string {
	var texts []string
	for _, list := range lists {
		texts = append(texts, strings.Join(list, " "))
	}
	return strings.Join(texts, "; ")
}

func TestSeenHasEachPlaceAndListOnce(t *testing.T) {
	guarded := named(t, "guarded")
	for text, want := range map[string]string{
		"env A=1 git push -f":                           "env A=1 git push -f; git push -f",
		"git push -f; git push -f":                      "git push -f; git push -f",
		"for i in 1 2; do git push -f; done":            "git push -f",
		"for r in a b; do git push -f $r; done":         "git push -f a; git push -f b",
		"for i in 1 2; do sh -c 'git push -f'; done":    "sh -c git push -f; git push -f",
		"sh -c 'git push -f'; sh -c 'git push -f'":      "sh -c git push -f; git push -f; sh -c git push -f; git push -f",
		"f() { git push -f; }; f; f":                    "git push -f",
		`git push -f "$R"; make`:                        "make",
		"kubectl delete pod a{0..2}":                    "kubectl delete pod a0 a1 a2",
		"bash":                                          "bash",
		"ssh build git push -f":                         "ssh build git push -f",
		"rm -rf a/* 'b/*' \"c d\"/?":                    `rm -rf a/* b/\* c d/?`,
		"git clean -f \xff":                             "",
		"git status":                                    "",
		"git push -f; reboot":                           "",
		"python3 -m twine upload a":                     "python3 -m twine upload a",
		"find . -name a -exec rm -rf {} +":              "find . -name a -exec rm -rf {} +",
		"find . -exec rm -rf {} +":                      "find . -exec rm -rf {} +",
		"echo '*' | xargs rm -rf":                       `echo \*; xargs rm -rf; rm -rf \*`,
		"trap 'git push -f' EXIT; trap 'git push -f' 1": "trap git push -f EXIT; trap git push -f 1; git push -f; git push -f",
	} {
		if got := joined(guarded.Judge(policy.Request{Text: text}).Seen); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if got := joined(guarded.Judge(policy.Request{Args: strings.Fields("env git push -f *")}).Seen); got != `git push -f \*` {
		t.Errorf("with arguments: got %q", got)
	}
	if got := len(guarded.Judge(policy.Request{Text: strings.Repeat("git push -f;", 1000)}).Seen); got != 256 {
		t.Errorf("got %d entries", got)
	}
}

func TestCoversAfterAJSONRoundTrip(t *testing.T) {
	for text, table := range map[string]map[string]bool{
		"git push -f": {
			"git push -f": true, "/usr/bin/git push -f": true, "git push -f x": false, "git push": false, "hg push -f": false, "": false,
		},
		"rm -rf build/* x": {
			"rm -rf build/a build/b x": true, "rm -rf build/* x": true, "rm -rf x": false, "rm -rf build/a src x": false,
			"rm -rf build/.. x": false, "rm -rf build/.git x": false, "rm -rf build/a/b x": false, "rm -rf build/ x": false,
		},
		"rm -rf * [!a]?":         {"rm -rf a b cd": true, "rm -rf a ab": false, "rm -rf --force cd": false, "rm -rf / cd": false},
		"rm -rf */ .*":           {"rm -rf a/ b/ .c": true, "rm -rf / .c": false, "rm -rf a/ ..": false},
		`rm -rf 'a*' b\? 'c\'`:   {`rm -rf a* b? c\`: true, `rm -rf ab b? c\`: false, `rm -rf a* bc c\`: false},
		`rm -rf $'\xff' '\xfe'`:  {"rm -rf \xff \\xfe": true, "rm -rf \xfe \\xfe": false, "rm -rf \xff \xfe": false},
		"npm publish":            {"node /usr/bin/npm publish": true, "node x.js publish": false, "node -r ./x /usr/bin/npm publish": false},
		"rm -rf a[ app/[id]/x.c": {"rm -rf a[ app/[id]/x.c": true, "rm -rf a[ app/i/x.c": true},
	} {
		data, err := json.Marshal(named(t, "guarded").Judge(policy.Request{Text: text}).Seen)
		var seen [][]string
		if err != nil || json.Unmarshal(data, &seen) != nil || len(seen) != 1 {
			t.Fatalf("%q: got %s, %v", text, data, err)
		}
		for args, want := range table {
			if got := policy.Covers(seen[0], strings.Fields(args)); got != want {
				t.Errorf("%q covers %q: got %v", text, args, got)
			}
		}
	}
}
