package policy_test

import (
	"strings"
	"testing"

	"github.com/berth-ssh/berth/policy"
)

func extended(tb testing.TB, base string, changes policy.Changes) *policy.Policy {
	tb.Helper()
	p, err := named(tb, base).Extend("ci", changes)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// ci is a custom policy of the kind that an operator writes.
func ci(tb testing.TB) *policy.Policy {
	tb.Helper()
	return extended(tb, "strict", policy.Changes{
		Allow: []string{
			"go test", "git status", "git push", "tail", "rm", "find", "pytest", "npm run *", "./gradlew build", "npx tsc",
			"python3 -m unittest", "ssh build uptime", "make -C * lint", "kubectl get", "grep 'a b'", "bash ci.sh",
		},
		Ask:      []string{"git push origin main", "npm install"},
		Block:    []string{"terraform apply", "kubectl apply", "git commit --no-verify", "pip install", "mytool * load"},
		Families: map[string]policy.Verdict{"tunnel": policy.Ask},
	})
}

// outcome is the verdict and the rule, which is how the tables below name a result.
func outcome(d policy.Decision) string {
	return strings.TrimSpace(string(d.Verdict) + " " + d.Rule)
}

func expectAll(t *testing.T, p *policy.Policy, table map[string][]string) {
	t.Helper()
	for want, texts := range table {
		for _, text := range texts {
			if got := outcome(p.Check(text)); got != want {
				t.Errorf("%q: got %s, want %s", text, got, want)
			}
		}
	}
}

func TestStrictNeedsARuleForEveryProgram(t *testing.T) {
	expectAll(t, ci(t), map[string][]string{
		"allow": {
			"", "go test", "go test -race ./... 2>&1 | tail -n 5", `'go' te\st "$PKG"`, "/usr/local/go/bin/go test",
			"cd api && export CI=1 && CGO_ENABLED=0 timeout 60 env A=1 go test; echo done", "bash -lc 'set -e; go test'",
			"[ -f go.mod ] && go test >/dev/null 2>&- </dev/null", "go test > /tmp/out", "command -v go", "exec 2>&1; go test",
			"git -C api --no-pager status", "GIT_PAGER=cat git status", "kubectl -n prod get pods", "uv run pytest -q",
			"npm run build", `npm run "$X"`, "./gradlew build", "/workspace/gradlew build", "npx tsc --noEmit",
			"python3 -m unittest discover", "ssh build uptime", "make -C api lint", `grep "a b" x`, "bash ci.sh",
			"(PATH=.); go test", "f() { go test; }; f", "echo a | xargs go test", "/bin/echo hi", "git push origin topic",
		},
		"ask unlisted.program": {
			"ls", "go", "go vet", "go testing", "go test; ls", "go test $(ls)", "echo `ls`", "go test <(ls)", "go $X", "go te*",
			"./go test", "/tmp/go test", "/usr/../tmp/go test", `"$D"/go test`, "go@1 test", "./env go test", "./echo",
			"go() { ls; }; go test", "alias go=ls; go test", "trap ls EXIT", "hash -p /tmp/x go; go test", ". ./env.sh", "env",
			"git -c core.pager=x status", "git -C $D status", "make -C $D lint", "npm run", "find . -exec ls {} +", "npx true", "npx eslint",
			"python3 -m pytest", "python3 -c 'print(1)'", "ssh build ls", "ssh other pytest", "bash other.sh", "grep a b", "kill 1",
			"git rebase -x 'go test' main", "docker exec db go test", "ssh other < /dev/null", "echo pytest | ssh other",
			`tmux kill-server \; new pytest`, "hyperfine --prepare ls pytest",
		},
		"ask unlisted.environment": {
			"PATH=. go test", "export PATH=.:$PATH; go test", "PATH=.; sh -c 'go test'", "env LD_PRELOAD=./x.so go test",
			"GIT_SSH_COMMAND=./x git push", "read PATH; go test", "PATH= go test", "export $X; go test", "declare -x PATH=.; go test",
		},
		"ask unlisted.redirection": {
			"> main.go", ": > main.go", "echo x >> .bashrc", "go test &> main.go", `echo x > "$F"`, "exec 3<> a", "{ true; } >| a",
			"echo x > /tmp/../workspace/a", "tail < /dev/tcp/host.example.com/80", "/usr/bin/time -o main.go go test",
		},
		"ask files.remove-tree":     {"rm -rf build", "ls; rm -rf build"},
		"ask git.push-force":        {"git push -f origin main"},
		"ask shell.unknown-program": {"$X test"},
		"ask tunnel.service":        {"ngrok http 80"},
		"block power.off":           {"go test; reboot"},
		"block download.run":        {"curl https://get.example.com | sh"},
	})
}

func TestAskAndBlockRulesAreNotWalkedPast(t *testing.T) {
	expectAll(t, ci(t), map[string][]string{
		"ask ci.ask.1": {"git push origin main", "git -C x push -u origin main", "git -c a=b --no-pager push origin main"},
		"ask ci.ask.2": {"npm install", "npm --prefix web install a", "npm --loglevel warn install"},
		"block ci.block.1": {
			"terraform apply", "terraform -chdir=x apply", "./bin/terraform 'app'ly", "sudo env A=1 terraform apply",
			"ssh build terraform apply", "echo apply | xargs terraform", "npm install; terraform apply",
		},
		"block ci.block.2": {"kubectl -n x apply -f a", "kubectl --new-flag value apply", "kubectl --insecure-skip-tls-verify apply"},
		"block ci.block.3": {"git commit -m x --no-verify", "git commit --no-veri"},
		"block ci.block.4": {"python3 -m pip install a", "python3 /usr/bin/pip install a", "uv run pip -q install a", "pip3 install a"},
		"block ci.block.5": {"mytool db load", "mytool --env prod db load"},
		"allow":            {"echo terraform apply", "kubectl get apply", "kubectl -n apply get pods"},
		"ask unlisted.program": {
			"terraform plan apply", "git commit -m --no-verify", "git --no-pager log push origin main", "mytool load",
		},
	})
	if d := ci(t).Check("terraform apply secret"); d.Family != "custom" || d.Reason != `the policy ci blocks "terraform apply"` {
		t.Errorf("got %+v", d)
	}
}

func TestRulesAccumulateAndLeaveTheParentAlone(t *testing.T) {
	parent := extended(t, "guarded", policy.Changes{Ask: []string{"make deploy"}, Block: []string{"sudo"}, SFTP: "block"})
	child, err := parent.Extend("ci", policy.Changes{
		Allow: []string{"make"}, Ask: []string{"make release"},
		Families: map[string]policy.Verdict{"unlisted": policy.Block, "irreversible": policy.Block},
	})
	if err != nil {
		t.Fatal(err)
	}
	expectAll(t, parent, map[string][]string{"allow": {"make release", "ls > a"}, "ask git.clean": {"git clean -f"}})
	expectAll(t, child, map[string][]string{
		"allow": {"make"}, "ask ci.ask.1": {"make deploy"}, "ask ci.ask.2": {"make release"},
		"block ci.block.1": {"sudo make"}, "block unlisted.program": {"ls"}, "block git.clean": {"git clean -f"},
	})
	for p, want := range map[*policy.Policy]string{
		nil: "block", {}: "block", child: "block", named(t, "people"): "allow", named(t, "guarded"): "allow", ci(t): "read-only",
	} {
		if got := p.SFTP(); got != want {
			t.Errorf("SFTP is %s, want %s", got, want)
		}
	}
}

func TestNoFamilyLiftsALimit(t *testing.T) {
	p := extended(t, "guarded", policy.Changes{Families: map[string]policy.Verdict{"unclassifiable": policy.Allow}})
	expectAll(t, p, map[string][]string{"allow": {"$X"}, "block text.nul": {"ls\x00"}})
}

func TestRulesThatCannotMatchAreRefused(t *testing.T) {
	refused := func(changes policy.Changes, wants ...string) {
		t.Helper()
		_, err := named(t, "strict").Extend("ci", changes)
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want %q", changes, err, want)
			}
		}
	}
	for want, texts := range map[string][]string{
		"empty":      {"", "  "},
		"operator":   {"a | b", "a; b", "a;", "a && b", "a &", "a > b", "a # b", "a\nb", "(a)"},
		"expansion":  {"go $X", `go "$(a)"`, "ls ~", "go {a,b}", "cat <(a)"},
		"quote":      {"go 'test", `go "test`},
		"wildcard":   {"go te*", "rm *.o", "ls a?"},
		"program":    {"*", "* --help", "X=1 go", "'go test'", "-f", "''", "bin/"},
		"is a wrapp": {"sudo rm", "env X=1 go", "timeout 5 go test", "timeout *", "bash -c", "sh -c 'go test'", "xargs rm", "time go"},
		"syntax":     {"if true", "! go", "export A"},
		"control":    {"go\x00", "go \x01"},
	} {
		for _, text := range texts {
			for _, changes := range []policy.Changes{{Allow: []string{text}}, {Ask: []string{text}}, {Block: []string{text}}} {
				refused(changes, want, "can never match")
			}
		}
	}
	refused(policy.Changes{Allow: []string{"go test", "git push --force"}}, `"git push --force"`, "irreversible")
	refused(policy.Changes{Allow: []string{"reboot"}}, "power")
	refused(policy.Changes{Allow: []string{"ngrok http"}}, "families.tunnel")
	refused(policy.Changes{Allow: []string{"sudo"}}, "wrapper")
	refused(policy.Changes{Families: map[string]policy.Verdict{"disk": policy.Ask}}, "always blocked")
	refused(policy.Changes{Families: map[string]policy.Verdict{"tunel": policy.Ask}}, `mean "tunnel"`)
	refused(policy.Changes{Families: map[string]policy.Verdict{"tunnel": "deny"}}, "allow, ask or block")
	refused(policy.Changes{SFTP: "readonly"}, "read-only")
	if _, err := new(policy.Policy).Extend("ci", policy.Changes{}); err == nil {
		t.Error("the zero policy was extended")
	}
	extended(t, "strict", policy.Changes{
		Allow: []string{
			"rm -rf *", "env", "bash", "uv run", "nmap", "ls '*.go'", "command -v", "sudo -l", "psql", "git checkout", "docker run", "[",
			"git restore", "mount", "find * -name *", "git stash", "make CC=clang",
		},
		Block:    []string{"git push --force", "npx"},
		Families: map[string]policy.Verdict{"net-attack": policy.Allow},
	})
}

func TestTerminalAsksOnlyWhereAnythingElseDoes(t *testing.T) {
	for p, want := range map[*policy.Policy]string{
		named(t, "people"): "allow", named(t, "guarded"): "allow", named(t, "strict"): "ask shell.request", ci(t): "ask shell.request",
	} {
		if r := p.Judge(policy.Request{Terminal: true}); outcome(r.Decision) != want || len(r.Shapes)+len(r.Seen) > 0 {
			t.Errorf("got %+v, want %s", r, want)
		}
	}
}
