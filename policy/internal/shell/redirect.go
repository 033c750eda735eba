package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// pipePrefix starts the made-up path of a process substitution.
const pipePrefix = "/dev/fd/pipe"

// redirected walks a statement with its redirections in force.
func (w *Walker) redirected(s *syntax.Stmt) string {
	outer := w.readers
	w.readers = nil
	var saved []change
	diverted := false
	for _, r := range s.Redirs {
		if fd, content := w.redirect(r); fd != "" {
			saved = append(saved, change{fd, w.values[fd]})
			w.export(fd, content)
			diverted = diverted || fd == keyStdout
		}
	}
	output := w.command(s.Cmd)
	for _, reader := range w.readers {
		w.fork(func() string {
			w.SetStdin(output)
			return w.list(reader.Stmts)
		})
	}
	w.readers = outer
	if !isBareExec(s.Cmd) {
		w.restore(saved)
	}
	if diverted {
		return ""
	}
	return output
}

// isBareExec reports whether cmd makes its redirections permanent.
func isBareExec(cmd syntax.Command) bool {
	call, ok := cmd.(*syntax.CallExpr)
	return ok && len(call.Args) == 1 && call.Args[0].Lit() == "exec"
}

// redirect returns the descriptor that r changes, if any, and what can then be
// read from it.
func (w *Walker) redirect(r *syntax.Redirect) (fd, content string) {
	fd = keyStdin
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		content = w.heredoc(r)
	case syntax.WordHdoc:
		content = w.word(r.Word) + "\n"
	case syntax.RdrIn:
		name := w.word(r.Word)
		content = w.open(name)
		if content == Socket {
			w.observer.Write(name)
		}
	case syntax.DplIn:
		content = w.get(keyFD + w.word(r.Word))
	case syntax.RdrInOut:
		content = w.create(w.word(r.Word))
	default:
		fd = keyStdout
		target := w.word(r.Word)
		if target == "/dev/stdout" {
			return "", ""
		}
		if _, err := strconv.Atoi(target); (err == nil || target == "-") && r.Op == syntax.DplOut {
			content = w.get(keyFD + target)
		} else {
			content = w.create(target)
		}
	}
	if r.N != nil {
		fd = keyFD + r.N.Value
	}
	return fd, content
}

func (w *Walker) create(name string) string {
	w.observer.Write(Resolve(w.get(keyDir), name))
	return w.open(name)
}

func (w *Walker) open(name string) string {
	if strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/") {
		return Socket
	}
	if content, ok := w.Stream(name); ok {
		return content
	}
	return Unknown
}

// Stream returns what can be read from a path that names a descriptor or a
// process substitution. It returns false for a file.
func (w *Walker) Stream(name string) (content string, ok bool) {
	name = Resolve(w.get(keyDir), name)
	switch name {
	case "/dev/null":
		return "", true
	case "/dev/stdin":
		return w.get(keyStdin), true
	}
	if number, ok := strings.CutPrefix(name, pipePrefix); ok {
		if i, err := strconv.Atoi(number); err == nil && 0 <= i && i < len(w.pipes) {
			return w.pipes[i], true
		}
	}
	for _, dir := range [...]string{"/dev/fd/", "/proc/self/fd/"} {
		if number, ok := strings.CutPrefix(name, dir); ok {
			return w.get(keyFD + number), true
		}
	}
	return "", false
}

func (w *Walker) processSubstitution(sub *syntax.ProcSubst) string {
	content := Unknown
	if sub.Op == syntax.CmdOut {
		w.readers = append(w.readers, sub)
	} else {
		content = w.Subshell(func() string { return w.list(sub.Stmts) })
	}
	w.pipes = append(w.pipes, content)
	return pipePrefix + strconv.Itoa(len(w.pipes)-1)
}

func (w *Walker) heredoc(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	var text string
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		text = r.Hdoc.Lit()
	} else {
		var f fieldList
		w.parts(&f, r.Hdoc.Parts, inHeredoc)
		text = f.joined()
	}
	w.SpendBytes(len(text))
	if r.Op != syntax.DashHdoc {
		return text
	}
	var stripped strings.Builder
	for line := range strings.Lines(text) {
		stripped.WriteString(strings.TrimLeft(line, "\t"))
	}
	return stripped.String()
}
