package judge

import (
	"path"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/policy/internal/rules"
	"github.com/berth-ssh/berth/policy/internal/shell"
)

// output returns what a program that starts nothing prints.
func (j *judge) output(p *rules.Program, a *rules.Arguments, c shell.Command) string {
	if !p.PrintsFor.Leads(a.Operands) {
		return j.filtered(c)
	}
	switch p.Prints {
	case rules.PrintsDownload:
		return shell.Download + "\n"
	case rules.PrintsSocket:
		if strings.Contains(c.Stdin, shell.Dialogue) {
			j.raiseUnseen(rules.ReverseShell)
		}
		return shell.Socket + "\n"
	case rules.PrintsLines:
		if c.Stdin == assignment || slices.ContainsFunc(a.Operands, envFile) {
			return assignment
		}
	case rules.PrintsInput:
		return c.Stdin
	case rules.PrintsFiles:
		return j.concatenated(a.Operands, c.Stdin)
	case rules.PrintsTemp:
		return temporary(a, c.Dir) + "\n"
	case rules.PrintsProgram:
		if len(a.Operands) == 1 {
			return path.Join("/usr/bin", a.Operands[0]) + "\n"
		}
	case rules.PrintsPath:
		if len(a.Operands) == 1 {
			return shell.Resolve(c.Dir, a.Operands[0]) + "\n"
		}
	}
	return j.filtered(c)
}

// assignment is what a file such as .env holds, so that the program of
// `env $(cat .env) make` is known to be make.
const assignment = shell.Unknown + "=" + unknownLine

func envFile(name string) bool {
	return strings.HasSuffix(name, ".env") || strings.HasPrefix(path.Base(name), ".env.")
}

// filtered takes a program for a filter, so that a download stays one through
// gunzip or sed.
func (j *judge) filtered(c shell.Command) string {
	gap := shell.Derived(c.Stdin)
	for _, arg := range c.Args[1:] {
		if strings.HasPrefix(arg, "/dev/fd/") {
			content, _ := j.walker.Stream(arg)
			j.walker.SpendBytes(len(content))
			gap = shell.Derived(gap, content)
		}
	}
	return gap + "\n"
}

func (j *judge) concatenated(files []string, stdin string) string {
	if len(files) == 0 {
		return stdin
	}
	var output strings.Builder
	for _, file := range files {
		content, ok := j.content(file, stdin)
		if !ok && envFile(file) {
			content = assignment
		} else if !ok {
			content = unknownLine
		}
		j.walker.SpendBytes(len(content))
		output.WriteString(content)
	}
	return output.String()
}

// content returns what an operand that names a stream holds.
func (j *judge) content(operand, stdin string) (string, bool) {
	if operand == "-" {
		return stdin, true
	}
	return j.walker.Stream(operand)
}

// temporary returns the path that mktemp prints.
func temporary(a *rules.Arguments, dir string) string {
	parent := "/tmp"
	if len(a.Operands) > 0 && !a.Has(rules.List{"-t", "--tmpdir"}) {
		parent = path.Dir(shell.Resolve(dir, a.Operands[0]))
		if !path.IsAbs(parent) {
			return shell.Unknown
		}
	}
	for _, given := range a.Values(rules.List{"-p", "--tmpdir"}) {
		if given != "" {
			parent = shell.Resolve(dir, given)
		}
	}
	return parent + "/tmp." + shell.Unknown
}
