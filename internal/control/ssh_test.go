package control

import (
	"slices"
	"testing"
)

func TestClaims(t *testing.T) {
	for line, want := range map[string]bool{
		"berth": true, "  berth list": true, "'berth' list": true, `b\erth list`: true, "berth;ls": true, "berth 'open": true,
		"": false, "berthx": false, "./berth": false, "echo berth": false, "A=1 berth": false, "'berth list'": false,
	} {
		if got := (Commands{}).Claims(line); got != want {
			t.Errorf("%q: %v", line, got)
		}
	}
}

func TestSplitRequest(t *testing.T) {
	for line, want := range map[string][]string{
		"berth  list\n":                      {"berth", "list"},
		`berth 'a b' "c \" \d" e\ f '' $x *`: {"berth", "a b", `c " \d`, "e f", "", "$x", "*"},
		`berth ';' "|"`:                      {"berth", ";", "|"},
		"berth x --  a | 'b -- \n":           {"berth", "x", "--", "a | 'b -- \n"},
		"berth x --":                         {"berth", "x", "--"},
		"berth a;b":                          nil,
		"berth a && b":                       nil,
		"berth a\nb":                         nil,
		"berth a >file":                      nil,
		"berth $(a)":                         nil,
		"berth 'a":                           nil,
	} {
		if got, err := splitRequest(line); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q: %q, %v", line, got, err)
		}
	}
}

func TestPrintable(t *testing.T) {
	if got := printable("é 世\x1b[2J\u202e\r\n'"); got != `é 世\x1b[2J\u202e\r\n'` {
		t.Error(got)
	}
}
