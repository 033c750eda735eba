package control

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// printable keeps someone's text from acting on a terminal: controls and invisible marks are shown as escapes.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func (in *invocation) printJSON(value any) error {
	encoder := json.NewEncoder(in.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// print writes value with --json, and otherwise the text.
func (in *invocation) print(value any, format string, args ...any) error {
	if in.json {
		return in.printJSON(value)
	}
	_, err := fmt.Fprintf(in.stdout, format, args...)
	return err
}

// table prints rows as JSON lines, or as columns under the space-separated header.
func table[T any](in *invocation, rows []T, header string, cells func(T) []string) error {
	if in.json {
		for _, row := range rows {
			if err := in.printJSON(row); err != nil {
				return err
			}
		}
		return nil
	}
	var text strings.Builder // so that it goes out in one write
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.ReplaceAll(header, " ", "\t"))
	for _, row := range rows {
		line := cells(row)
		for i, cell := range line {
			line[i] = printable(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(columns, strings.Join(line, "\t"))
	}
	_ = columns.Flush() // into memory
	_, err := fmt.Fprint(in.stdout, text.String())
	return err
}

func timeCell(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
