package redact

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxTransfer bounds the text that is parsed. It is Linux's limit on one
// argument, so the shell could not be given more.
const maxTransfer = 128 << 10

// IsTransfer reports whether the shell text is exactly one server command of
// scp, rsync or git. Those speak protocols that a replacement would corrupt.
func IsTransfer(command string) bool {
	if len(command) > maxTransfer || !looksSimple(command) {
		return false
	}
	words := onlyCommand(command)
	if len(words) < 2 {
		return false
	}
	switch program, args := path.Base(words[0]), words[1:]; program {
	case "scp":
		return isSCPServer(args)
	case "rsync":
		return isRsyncServer(args)
	case "git":
		return len(args) > 1 && isGitServer("git-"+args[0])
	default:
		return isGitServer(program)
	}
}

// looksSimple spares most commands the parser. It also refuses whatever can
// nest outside quotes, since the parser recurses without a limit.
func looksSimple(command string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(command), " ")
	if !strings.Contains(first, "scp") && !strings.Contains(first, "rsync") && !strings.Contains(first, "git") {
		return false
	}
	var quote byte
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == quote:
			quote = 0
		case quote == '\'':
		case c == '\\':
			i++
		case c == '$' || c == '`':
			return false
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case strings.IndexByte(";&|()<>", c) >= 0, c == '\n' && i < len(command)-1:
			return false
		}
	}
	return true
}

func isGitServer(program string) bool {
	return program == "git-upload-pack" || program == "git-receive-pack" || program == "git-upload-archive"
}

func isSCPServer(args []string) bool {
	server := false
	for _, arg := range args {
		if arg == "--" {
			break
		}
		flags, ok := strings.CutPrefix(arg, "-")
		if !ok {
			// After an operand, -t is a file name to the BSD getopt that scp uses.
			if !server {
				return false
			}
			continue
		}
		if strings.Trim(flags, "dfpqrtv") != "" {
			return false
		}
		server = server || strings.ContainsAny(flags, "ft")
	}
	return server
}

func isRsyncServer(args []string) bool {
	if args[0] != "--server" {
		return false
	}
	for _, arg := range args[1:] {
		switch name, _, _ := strings.Cut(arg, "="); {
		case slices.Contains([]string{"--rsh", "--rsync-path", "--daemon", "--config"}, name):
			return false
		case strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--"):
			// A client sends its capabilities as -e.LsfxC or -e30.14i.
			// Any other value of -e names a program.
			if _, value, ok := strings.Cut(arg, "e"); ok && !strings.HasPrefix(strings.TrimLeft(value, "0123456789"), ".") ||
				strings.ContainsAny(value, "/ \t") {
				return false
			}
		}
	}
	return true
}

// onlyCommand returns the words of text, without their quotes, if it is one
// simple command made of literal words.
func onlyCommand(text string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || stmt.Negated || stmt.Background || stmt.Coprocess || len(stmt.Redirs) > 0 || len(call.Assigns) > 0 {
		return nil
	}
	words := make([]string, len(call.Args))
	for i, arg := range call.Args {
		words[i], ok = literal(arg.Parts)
		if !ok {
			return nil
		}
	}
	// Braces or a glob could turn the first word into several.
	if strings.ContainsAny(words[0], "{*?[") {
		return nil
	}
	return words
}

// literal drops every backslash, which is exact enough to recognise an option.
func literal(parts []syntax.WordPart) (string, bool) {
	var word strings.Builder
	for _, part := range parts {
		text, ok := "", false
		switch part := part.(type) {
		case *syntax.Lit:
			text, ok = strings.ReplaceAll(part.Value, `\`, ""), true
		case *syntax.SglQuoted:
			text, ok = part.Value, !part.Dollar
		case *syntax.DblQuoted:
			text, ok = literal(part.Parts)
		}
		if !ok {
			return "", false
		}
		word.WriteString(text)
	}
	return word.String(), true
}
