package agent

import (
	"strings"
	"testing"
)

// These have the shapes of the real wrappers, which `make test-clients` checks.
const (
	claude = `source /workspace/.claude/shell-snapshots/snapshot-bash-x1.sh 2>/dev/null || true && \builtin shopt -u extglob 2>/dev/null || true && ` +
		`{ 'eval' 'case $A in x) __cc_a=${A%:}; unset -v __cc_a;; esac' 2>/dev/null || :; } && ` +
		`{ { PATH="/bin:${PATH-}" /workspace/.claude/rm-guard/c5/rm -f >/dev/null && \builtin export PATH=/workspace/.claude/rm-guard/c5; } || :; } && MORE` +
		`eval COMMAND && pwd -P >| /tmp/claude-071f-cwd`
	codex  = "__CODEX_A=\"${A-}\"\nif . '/workspace/.codex/shell_snapshots/1.sh' >/dev/null 2>&1; then :; fi\nbuiltin unset A || command unset A\nMORE exec '/bin/bash' -c COMMAND"
	gemini = "shopt -u extglob; _bgpids_file=/tmp/x1\nMORE(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\nCOMMAND\n)\n__code=$?\nexit $__code"
)

func wrapped(wrapper, more, command string) Command {
	return Read("my-bot", []string{"/bin/bash", "-c", "-l", strings.NewReplacer("MORE", more, "COMMAND", command).Replace(wrapper)})
}

func TestTheModelsCommandIsFound(t *testing.T) {
	for _, c := range []struct{ wrapper, command, want string }{
		{claude, `'ls | wc -l' < /dev/null`, "ls | wc -l"},
		{claude, `'echo '"'"'a'"'"'; exit 3'`, "echo 'a'; exit 3"},
		{claude, `"echo \"\$A\" \\ !" \< /dev/null`, `echo "$A" \ !`},
		{claude, `ls\ ~nobody`, "ls ~nobody"},
		{claude, "'cat <<E\nx\nE'", "cat <<E\nx\nE"},
		{claude, `'eval x && pwd -P; if'`, "eval x && pwd -P; if"},
		{codex, `'git push -f'`, "git push -f"},
		{gemini, "A=1; cat <<E\nx\nE\nexit 2", "A=1; cat <<E\nx\nE\nexit 2"},
		{"COMMAND", "export A=1; eval 'ls'", "export A=1; eval 'ls'"},
		{"COMMAND", "if then", "if then"},
	} {
		got := wrapped(c.wrapper, "", c.command)
		if got.Text != c.want || got.Housekeeping || strings.Join(got.Args, " ") != "/bin/bash -c -l "+c.want {
			t.Errorf("%s: got %+v", c.command, got)
		}
	}
}

func TestNothingHidesInAWrapper(t *testing.T) {
	for _, hidden := range []string{
		"deploy", "true | deploy", `echo "$(deploy)"`, "export A=`deploy`", "eval deploy", "{ eval 'eval deploy'; }", `builtin eval "$deploy"`,
		"source deploy", ". <(deploy)", "echo >deploy", "echo >&deploy", "echo >/tmp/claude-cwd/../../deploy", "ls() { echo deploy; }",
		"alias ls=deploy", "trap deploy EXIT", "./true deploy", "command deploy", "exec deploy", "cd deploy", "[[ $(deploy) ]]", "(( $(deploy) ))",
		"read a <<E\n$(deploy)\nE\n:", "while echo deploy; do : & done", "/workspace/.claude/rm-guard/c5/rm -f deploy",
		"A=deploy", "export A=deploy", "builtin export A=deploy", "declare -x A=deploy", "read A <<<deploy", "printf -v A deploy",
		": ${A:=deploy}", "for A in deploy; do :; done", "set -- deploy", "_bgpids_file=deploy", "_bgpids_file=/tmp/../deploy",
		"./unset deploy", "./unset -v __cc_a deploy", "./export PATH=/deploy/.claude/rm-guard/a", "./source /deploy/shell-snapshots/a",
	} {
		for _, wrapper := range []string{claude, codex, gemini} {
			if got := wrapped(wrapper, hidden+"; ", "ls"); !strings.Contains(got.Text, "deploy") || !strings.HasSuffix(got.Text, "ls") || got.Housekeeping {
				t.Errorf("%s: got %+v", hidden, got)
			}
		}
	}
	for _, command := range []string{`"$deploy"`, `ls >deploy`, `ls $(deploy)`, `ls; deploy`} {
		if got := wrapped(claude, "", command); !strings.Contains(got.Text, "deploy") {
			t.Errorf("%s: got %+v", command, got)
		}
	}
}

func TestAWrapperIsTakenOffOnlyAsItsProgramWritesIt(t *testing.T) {
	for writer, wrapper := range map[string]string{"claude": claude, "codex": codex, "gemini": gemini} {
		text := strings.NewReplacer("MORE", "", "COMMAND", "ls").Replace(wrapper)
		for _, program := range []string{"claude", "codex", "gemini", "opencode"} {
			if got := Read(program, []string{"bash", "-c", text}).Text; (got == "ls") != (program == writer) {
				t.Errorf("%s's wrapper under %s: got %q", writer, program, got)
			}
		}
	}
	if got := wrapped(strings.Replace(gemini, "jobs -p", "jobs; deploy", 1), "", "ls"); !strings.Contains(got.Text, "deploy") {
		t.Errorf("another trap: got %+v", got)
	}
}

func TestDeepTextIsNoWrapper(t *testing.T) {
	for _, text := range []string{strings.Repeat("$(", 60_000), strings.Repeat("eval ", 25_000) + "ls && pwd -P"} {
		if got := wrapped("COMMAND", "", text); got.Text != text {
			t.Errorf("%.10s: got %.50s", text, got.Text)
		}
	}
}

func TestHousekeeping(t *testing.T) {
	const snapshot = `SNAPSHOT_FILE=/workspace/.claude/shell-snapshots/s.sh; source "/workspace/.bashrc"; f() { alias | head -n 9 >>"$SNAPSHOT_FILE"; }; f`
	const counted = `__codex_snapshot_command() { "$@"; }; alias -p | __codex_snapshot_command wc -l; `
	for text, want := range map[string]bool{
		"codex,bash,-c," + counted:                                     true,
		"codex,bash,-c," + counted + `set -- deploy; "$@"`:             false,
		"codex,bash,-c," + counted + `f() { "$@"; }; f deploy`:         false,
		"codex,bash,-c," + counted + "__codex_snapshot_command deploy": false,
		"claude,bash,-c," + snapshot + "; sed -i 1d main.go":           false,
		"claude,bash,-c," + snapshot + `; awk '{system("deploy")}'`:    false,
		"claude,git,status": true,
		"claude,/usr/bin/git,-c,a=b,--no-optional-locks,log,-n,5": true,
		"claude,git,--version":                     true,
		"claude,git,remote,get-url,origin":         true,
		"claude,bash,-c," + snapshot:               true,
		"opencode,git,--git-dir,x,gc,--prune=7d":   true,
		"claude,bash,-c," + snapshot + "; ./cat":   false,
		"claude,git,gc":                            false,
		"claude,git,push,origin,status":            false,
		"claude,git,-C,status,push":                false,
		"claude,git,remote,remove,origin":          false,
		"claude,bash,-c,git status":                false,
		"claude,bash,-c,env":                       false,
		"claude,bash,-c," + snapshot + "; deploy":  false,
		"claude,bash,-c," + snapshot + " >main.go": false,
		"opencode,bash,-c," + snapshot:             false,
		"my-bot,git,status":                        false,
	} {
		words := strings.Split(text, ",")
		if got := Read(words[0], words[1:]).Housekeeping; got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
