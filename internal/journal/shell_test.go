package journal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const up = "\x1b[A"

func TestBashReportsItsCommands(t *testing.T) {
	t.Parallel()
	long := "echo " + strings.Repeat("wrapped ", 30) + "end"
	for name, test := range map[string]struct {
		rc          string
		lines, want []string
	}{
		"status": {"", []string{"true", "(exit 7)", "", "  ", "# note", "fi", "true", "true"},
			[]string{"shell 0: true", "shell 7: (exit 7)", "shell 0: true", "shell 0: true"}},
		"text": {"", []string{`echo 'é;\n%s' "$HOME" \\ '世界'`, "12 2>&-", long},
			[]string{`shell 0: echo 'é;\n%s' "$HOME" \\ '世界'`, "shell 127: 12 2>&-", "shell 0: " + long}},
		"several lines": {"", []string{"for i in 1 2\rdo :\rdone", "cat <<E\ra\r\rE", "echo 'a\rb'"},
			[]string{"shell 0: for i in 1 2; do :; done", "shell 0: cat <<E\na\n\nE", "shell 0: echo 'a\nb'"}},
		"recall": {"", []string{"echo a", up, "!! b", "ech\tc"},
			[]string{"shell 0: echo a", "shell 0: echo a", "shell 0: echo a b", "shell 0: echo c"}},
		"paste": {"", []string{paste("# note\rfalse\recho a")}, []string{"shell 1: false", "shell 0: echo a"}},
		"ignoreboth": {"HISTCONTROL=ignoreboth", []string{"false", "false", " echo a", up, long, up, " echo 'a\rb'"},
			[]string{"shell 1: false", "typed 1: false", "typed 0:  echo a", "typed 1: false",
				"shell 0: " + long, "typed 0: " + long, "typed 0:  echo 'a\nb'"}},
		"ignored paste": {"HISTCONTROL=ignorespace", []string{paste("# note\r false\r true")}, []string{"typed -: # note\n false\n true"}},
		"erasedups": {"HISTCONTROL=erasedups", []string{"true", "false", "true"},
			[]string{"shell 0: true", "shell 1: false", "typed 0: true"}},
		"no history":    {"set +o history", []string{"false"}, []string{"typed 1: false"}},
		"empty history": {"HISTSIZE=0", []string{"false", "true"}, []string{"typed 1: false", "typed 0: true"}},
		"short history": {"HISTSIZE=1", []string{"false", "true", ":"}, []string{"shell 1: false", "shell 0: true", "shell 0: :"}},
		"no cmdhist":    {"shopt -u cmdhist", []string{"if true\rthen :\rfi"}, []string{"typed 0: if true\nthen :\nfi"}},
		"old history": {"echo old >~/.bash_history; HISTCONTROL=ignorespace HISTTIMEFORMAT='%F '", []string{" false", "true"},
			[]string{"typed 1:  false", "shell 0: true"}},
		"shared history": {`HISTCONTROL=ignorespace PROMPT_COMMAND='history -a; echo other >>~/.bash_history; history -n'`,
			[]string{" false", "true", " false"}, []string{"typed 1:  false", "shell 0: true", "typed 1:  false"}},
		"reloaded history": {`HISTCONTROL=ignorespace; PROMPT_COMMAND+=('history -a; echo other >>~/.bash_history; history -c; history -r')`,
			[]string{" false", "true", " false"}, []string{"typed 1:  false", "shell 0: true", "typed 1:  false"}},
		"own hooks": {"PROMPT_COMMAND=true PS0=", []string{"false", "PS0=x", "true"},
			[]string{"shell 1: false", "shell 0: PS0=x", "shell 0: true"}},
		"strict":            {"set -eu; PROMPT_COMMAND=", []string{"false && :", "true"}, []string{"shell 1: false && :", "shell 0: true"}},
		"vi":                {"set -o vi", []string{"cho a\x1b0ie"}, []string{"shell 0: echo a"}},
		"control character": {"", []string{": \x16\x07x"}, []string{"typed 0: : ^Gx"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startBash(t, test.rc)
			c.run(test.lines...)
			c.want(test.want...)
		})
	}
}

func TestEntryHasTypistDirectoryAndTail(t *testing.T) {
	t.Parallel()
	c := startBash(t, "PROMPT_COMMAND='echo above the prompt'")
	c.run("mkdir 'a;b'; cd a*")
	const command = `sleep .05; printf '\e[31mred\e[m\nlast'`
	c.send(command)
	c.sendAs(coder, "\r")
	e := c.entry(command)
	equal(t, "typist", Typist{e.User, e.By}, coder)
	equal(t, "directory", e.Directory, filepath.Join(c.home, "a;b"))
	equal(t, "tail", e.Tail, "red\nlast")
	if e.DurationMS > patience.Milliseconds() || e.Time.IsZero() {
		t.Errorf("began %v, took %d ms", e.Time, e.DurationMS)
	}
}

func TestBashKeepsItsStatusAndLastArgument(t *testing.T) {
	t.Parallel()
	c := startBash(t, `PROMPT_COMMAND='hook="$? $_"'`)
	const probe = `echo "$? $_ ${PIPESTATUS[*]} $hook"`
	c.run("true", "false last", probe)
	equal(t, "tail", c.entry(probe).Tail, "1 last 1 1 last")
}

func TestBashIsSilentWithoutAToken(t *testing.T) {
	t.Parallel()
	c := startBashWith(t, "")
	c.see("sh$ ")
	c.ask("sh$ ", `echo "<${PS0-unset} ${PROMPT_COMMAND[*]}" $(compgen -A function __berth)">"`)
	if out := c.shown(); strings.Contains(out, markerPrefix) || !strings.Contains(out, "<unset __berth_find_branch && : __berth_find_branch>") {
		t.Errorf("output is %q", out)
	}
}

func TestTypingStandsInWhenTheHooksAreGone(t *testing.T) {
	t.Parallel()
	for _, rc := range []string{"PROMPT_COMMAND=(true)", "shopt -u promptvars"} {
		c := startBashWith(t, rc, TokenVariable+"="+token)
		c.see("sh$ ")
		c.ask("sh$ ", "echo a", "false")
		c.want("typed -: echo a", "typed -: false")
		equal(t, "hook shown", strings.Contains(c.shown(), "berth"), false)
	}
}

func TestSecretsInCommandsAreNeverEncoded(t *testing.T) {
	t.Parallel()
	c := startBash(t, "")
	c.run("echo '"+secret+"'", "echo '"+strings.ReplaceAll(pem, "\n", "\r")+"'", " echo '"+secret+"' \x16\x01")
	c.want("shell 0: echo '[redacted:S]'", "shell 0: echo '[redacted:PEM]'", "typed 0:  echo '[redacted:S]' ^A")
	out := c.shown()
	equal(t, "secret shown", strings.Contains(out, "s3cr3t"), false)
	equal(t, "lines of the other shown, by their echo", strings.Count(out, "-secret-line"), 2)
}

func TestForeignMarkersMakeNoEntry(t *testing.T) {
	t.Parallel()
	c := startBash(t, "")
	forged := "\x1b]133;C;0;berth=OTHER;1;/\trm -rf /\a\x1b]133;D;0\a\x1b]133;A\aafter\n"
	if err := os.WriteFile(filepath.Join(c.home, "file"), []byte(forged), 0o600); err != nil {
		t.Fatal(err)
	}
	c.run("cat file; false")
	c.want("shell 1: cat file; false")
	equal(t, "tail", c.entry("cat file; false").Tail, "after")
}

func TestLinesTypedAheadKeepTheirTypists(t *testing.T) {
	t.Parallel()
	c := startBash(t, "mkfifo go; HISTCONTROL=ignorespace")
	c.send("echo busy; read <go\r")
	c.see("\abusy\r\n")
	c.sendAs(coder, "echo a\r echo b\r")
	c.sendAs(ada, "echo c\r")
	c.see("echo c\r\n")
	if err := os.WriteFile(filepath.Join(c.home, "go"), []byte("\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	equal(t, "user", c.entry("echo c").User, "ada")
	equal(t, "user", c.entry("echo a").User, "coder")
	equal(t, "user", c.entry(" echo b").User, "coder")
	c.want("shell 0: echo busy; read <go", "shell 0: echo a", "typed 0:  echo b", "shell 0: echo c")
}

func TestAProgramsInputIsNoCommand(t *testing.T) {
	t.Parallel()
	c := startBash(t, "HISTCONTROL=ignorespace")
	const screen = `printf '\e[?1049h> '; read; printf '\e[?1049l'`
	c.send("echo go; cat >file\r")
	c.see("\ago\r\n")
	c.send("some text\r\x04")
	c.prompt()
	c.send(screen + "\r")
	c.see("\x1b[?1049h> ")
	c.run("in an editor")
	c.send("read -sn1 -p 'more:'\r")
	c.see("\amore:")
	c.send("q")
	c.prompt()
	c.run(" true")
	c.want("shell 0: echo go; cat >file", "shell 0: "+screen, "shell 0: read -sn1 -p 'more:'", "typed 0:  true")
	equal(t, "tail", c.entry(screen).Tail, "")
}

func TestHiddenInputIsInNoEntry(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"canonical": `read -sp 'Password: ' p; echo; echo "got $p"`,
		"raw":       `read -sn 99 -p 'Password: ' p; echo; echo "got $p"`,
		"raw, at something like a shell's prompt": `read -sn 99 -p 'Password> ' p; echo; echo "got $p"`,
		"raw, with no line break":                 `read -sn 99 -p 'Password: ' p; printf "got $p"`,
		"raw, printed on the same line":           `read -sn 99 -p 'Password: ' p; echo "got $p"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startBash(t, "")
			c.send(command + "\r")
			c.see("\aPassword")
			c.see(" ")
			c.run("hunter2", `echo "$p"`)
			c.want("shell 0: "+command, `shell 0: echo "$p"`)
			equal(t, "tail", strings.HasSuffix(c.entry(command).Tail, "got "+hiddenMask), true)
			equal(t, "later tail", c.entry(`echo "$p"`).Tail, hiddenMask)
		})
	}
}

func TestHiddenInputThatTheShellRunsIsInNoEntry(t *testing.T) {
	t.Parallel()
	c := startBash(t, "")
	c.send("read -sp Key:\r")
	c.see("\aKey:")
	c.send("line-one\rline-two\r")
	c.prompt()
	c.prompt()
	c.run("true")
	c.want("shell 0: read -sp Key:", "shell 0: true")
}

func TestShellsInsideShells(t *testing.T) {
	t.Parallel()
	c := startBash(t, "")
	c.run("bash", "false", "exit 3", "exec bash", "true")
	c.want("shell 3: bash", "shell 1: false", "shell -: exit 3", "shell -: exec bash", "shell 0: true")
}

func TestTrackerMadeMidSession(t *testing.T) {
	t.Parallel()
	c := startBash(t, "HISTCONTROL=ignorespace")
	c.restart()
	c.sendAs(coder, "false\r")
	c.prompt()
	c.restart()
	c.run(" true")
	c.send("echo ha")
	c.see("echo ha")
	c.restart()
	c.run("lf")
	c.send("echo go; read\r")
	c.see("\ago\r\n")
	c.restart()
	c.run("an answer", "true")
	c.want("shell 1: false", "typed 0:  true", "shell 0: echo half", "shell -: echo go; read", "shell 0: true")
	equal(t, "user", c.entry("false").User, "coder")
}
