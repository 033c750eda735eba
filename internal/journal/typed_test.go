package journal

import (
	"strings"
	"testing"
)

// Each line is checked against readline itself: it counts only if the echo agrees with the model.
func TestEditedLinesAreReconstructed(t *testing.T) {
	t.Parallel()
	const left, right, home, end, del = "\x1b[D", "\x1bOC", "\x1b[H", "\x1bOF", "\x1b[3~"
	long := strings.Repeat("wrapped ", 30) + "end"
	tests := [][2]string{
		{": ac" + left + left + right + "b", ": abc"},
		{"x b" + home + del + ":" + end + "c", ": bc"},
		{"b\x01: a\x05c\x7fd\x08e", ": abe"},
		{"junk\x15: one two\x17three", ": one three"},
		{": one two\x1bb\x0bthree \x19", ": one three two"},
		{": a-b c\x01\x1bf\x1bfX\x1bd", ": a-bX"},
		{": a b\x17\x17c \x19", ": c a b"},
		{": aXb\x02\x02\x04\x06c", ": abc"},
		{": é世界x\x7f" + left + "ü", ": é世ü界"},
		{": " + paste("pasted\ttext"), ": pasted\ttext"},
		{paste(": one\r: two"), ": one\n: two"},
		{": " + long + "\x01\x06\x06first ", ": first " + long},
		{": " + strings.Repeat("x", 74), ": " + strings.Repeat("x", 74)}, // fills the row
		{": recalled", ": recalled"},
		{up + " again", ": recalled again"},
		{"ech\tcompleted", "echo completed"},
		{"\x12recalled\x05", ": recalled again"},
		{": cle\x0car", ": clear"},
	}
	for name, size := range map[string]int{"at once": 1 << 10, "byte by byte": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startBashWith(t, `PS1='\[\e[32m\]sh\[\e[m\]$ ' PROMPT_COMMAND='echo ready'`)
			var want []string
			for _, test := range tests {
				c.see("ready\r\n")
				c.see("$ ")
				for keys := test[0] + "\r"; keys != ""; keys = keys[min(size, len(keys)):] {
					c.send(keys[:min(size, len(keys))])
				}
				want = append(want, "typed -: "+test[1])
			}
			c.see("ready\r\n")
			c.want(want...)
		})
	}
}

func TestDash(t *testing.T) {
	t.Parallel()
	c := start(t, t.TempDir(), []string{"PS1=dash$ "}, "dash")
	c.see("dash$ ")
	c.sendAs(coder, "echo onx\x7fe two\x17three\r")
	e := c.entry("echo one three")
	equal(t, "typist", Typist{e.User, e.By}, coder)
	equal(t, "directory", e.Directory, "/typed")
	equal(t, "tail", e.Tail, "one three")
	c.see("three\r\ndash$ ")
	c.ask("dash$ ", ": '"+secret+"'", ": ac\x1b[Db") // dash has no cursor keys, so the model is wrong about the second
	c.send("echo a\recho b\r")
	c.entry("echo b")
	c.want("typed -: echo one three", "typed -: : '[redacted:S]'", "typed -: echo a", "typed -: echo b")
}

func TestExecOfAnotherShell(t *testing.T) {
	t.Parallel()
	c := startBash(t, "export PS1")
	c.send("exec env PS1='dash> ' dash\r")
	c.see("\adash> ")
	c.entry("exec env PS1='dash> ' dash")
	c.ask("dash> ", "echo a")
	c.entry("echo a")
	c.want("shell -: exec env PS1='dash> ' dash", "typed -: echo a")
}

func TestPythonInsideBash(t *testing.T) {
	t.Parallel()
	c := startBash(t, "")
	c.send("python3 -q\r")
	c.see(">>> ")
	c.sendAs(coder, "print(6 * 7)\r")
	e := c.entry("print(6 * 7)")
	equal(t, "user", e.User, "coder")
	equal(t, "tail", e.Tail, "42")
	c.see(">>> ")
	c.ask(">>> ", up)
	c.send("for i in 1, 2:\r  print(i * 111)\r\rimport getpass\r")
	c.see("222")
	c.see("import getpass\r\n>>> ")
	c.ask("Password: ", "p = getpass.getpass()")
	c.ask(">>> ", "hunter2", "p")
	c.run("exit(3)", "true")
	c.want("shell 3: python3 -q", "typed -: print(6 * 7)", "typed -: print(6 * 7)", "typed -: for i in 1, 2:", "typed -:   print(i * 111)",
		"typed -: import getpass", "typed -: p = getpass.getpass()", "typed -: p", "typed -: exit(3)", "shell 0: true")
	equal(t, "tail", c.entry("p").Tail, "'"+hiddenMask+"'")
}

func TestSlowLineIsAddedWhileItRuns(t *testing.T) {
	t.Parallel()
	c := start(t, t.TempDir(), []string{"PS1=$ "}, "dash")
	c.see("$ ")
	c.send("echo begun; read x\r")
	equal(t, "tail", c.entry("echo begun; read x").Tail, "begun")
}
