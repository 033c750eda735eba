package control

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/berth-ssh/berth/internal/console"
)

func printable(text string) string { return console.Printable(text) }

// printJSON also escapes what JSON would leave to act on a terminal, such as marks of direction.
func (in *invocation) printJSON(value any) error {
	var plain, escaped bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if r == '\n' || unicode.IsPrint(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err := in.stdout.Write(escaped.Bytes())
	return err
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
