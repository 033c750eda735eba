package shell

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/berth-ssh/berth/internal/shallow"
)

// parse returns the statements of text. Those before an error count, since bash
// runs them before it meets the error. So do those after it, where they can be
// told apart, since bash may not agree that it is one.
func (w *Walker) parse(text string) []*syntax.Stmt {
	// bash drops the NUL bytes of a piped script and takes any other byte,
	// while the parser insists on UTF-8.
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD")
	stmts, err := w.parseOnce(text)
	if err == nil {
		return stmts
	}
	var earlier []*syntax.Stmt
	// A long text gets fewer tries, or they would use up the walk's steps.
	tries := min(maxRepairs, max(2*MaxText/len(text), 1))
	try := func(other string, whole bool) bool {
		if tries == 0 || other == text {
			return false
		}
		tries--
		otherStmts, otherErr := w.parseOnce(other)
		if otherErr != nil && (whole || len(other)-errorOffset(other, otherErr) >= len(text)-errorOffset(text, err)) {
			return false
		}
		text, stmts, err = other, otherStmts, otherErr
		return true
	}
	for err != nil {
		// bash lets the end of the text close a here-document.
		if delimiter, ok := openHeredoc(err); ok && try(text+"\n"+delimiter+"\n", true) {
			continue
		}
		// It accepts a double negation, and reads (( as two subshells when it is
		// not arithmetic. The parser does neither.
		if try(strings.NewReplacer("((", "( (", "! ! ", "").Replace(text), true) ||
			slices.ContainsFunc(repairs(text, errorOffset(text, err)), func(other string) bool { return try(other, false) }) {
			continue
		}
		w.observer.Notice(BadSyntax)
		rest, ok := resume(text, err)
		if !ok || tries == 0 {
			break
		}
		tries--
		earlier, text = append(earlier, stmts...), rest
		stmts, err = w.parseOnce(text)
	}
	return append(earlier, stmts...)
}

func (w *Walker) parseOnce(text string) (stmts []*syntax.Stmt, failure error) {
	w.Spend(len(text) / 2)
	if w.parser == nil {
		w.parser = syntax.NewParser(syntax.Variant(syntax.LangBash))
	}
	// A statement arrives before its here-documents are read, so none is
	// walked until the parser has finished.
	for stmt, err := range w.parser.StmtsSeq(shallow.Reader(text)) {
		if err != nil {
			failure = err
		} else if stmt != nil {
			stmts = append(stmts, stmt)
		}
	}
	if errors.Is(failure, shallow.ErrTooDeep) {
		panic(giveUp{ErrTooDeep})
	}
	return stmts, failure
}

func openHeredoc(err error) (delimiter string, ok bool) {
	parseErr, ok := errors.AsType[syntax.ParseError](err)
	if !ok {
		return "", false
	}
	quoted, ok := strings.CutPrefix(parseErr.Text, "unclosed here-document ")
	delimiter, err = strconv.Unquote(quoted)
	return delimiter, ok && err == nil
}
