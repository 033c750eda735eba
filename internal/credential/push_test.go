package credential

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var command = strings.Repeat("a", 40) + " " + strings.Repeat("B", 40) + " "

func packets(lines ...string) (body string) {
	for _, line := range lines {
		body += fmt.Sprintf("%04x%s", len(line)+4, line)
	}
	return body + "0000"
}

func signed(lines ...string) string {
	return packets(slices.Concat([]string{"push-cert\x00report-status", "certificate version 0.1\n", "\n"}, lines, []string{"push-cert-end\n"})...)
}

const signature = "-----BEGIN PGP SIGNATURE-----\nabc\n"

var pushes = map[string]string{
	packets(): "",
	packets(command+"refs/heads/main\x00 report-status", command+"refs/tags/v1\n"):          "main refs/tags/v1",
	packets("shallow "+command[:40], command+"refs/heads/a", command+"refs/heads/MAIN\x00"): "MAIN",
	packets(command+"refs/heads/main2", command+"refs/heads/x/main"):                        "",
	signed(command+"refs/heads/ma", "in\n", signature):                                      "main",
	signed(command+"refs/heads/a\n", signature, command+"refs/heads/main\n", signature):     "error",
	signed(command+"refs/heads/ma\x00x", "in\n", signature):                                 "error",
	signed(command + "refs/heads/main\n"):                                                   "error",
	packets(command + "refs/heads//main"):                                                   "error",
	packets(command + "refs/heads/x/../main"):                                               "error",
	packets(command + "HEAD"):                                                               "error",
	packets(command + "refs/heads/main\r\n"):                                                "error",
	packets(command[1:] + "refs/heads/main"):                                                "error",
	strings.Repeat("0062"+command+"refs/heads/a", 20_000) + "0000":                          "error",
	"0001" + packets(command+"refs/heads/main"):                                             "error",
	"+05aabc": "error", "00ffcut short": "error", "": "error",
}

func TestReadingAPush(t *testing.T) {
	c := &Credential{AskRefs: []Branch{"refs/heads/main", "refs/tags/*"}}
	for body, want := range pushes {
		reader := strings.NewReader(body + "PACK"[:min(len(body), 4)])
		updates, err := ReadPush(reader)
		var got []string
		for _, update := range c.Guarded(updates) {
			got = append(got, update.Branch())
		}
		if rest, _ := io.ReadAll(reader); err != nil {
			got = []string{"error"}
		} else if string(rest) != "PACK" {
			t.Errorf("%.100q: what is left is %q", body, rest)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%.200q: got %q, want %q", body, got, want)
		}
	}
}

// Whatever looks like a command at the start of a packet has been reported, or the push is refused.
func FuzzReadPush(f *testing.F) {
	for body := range pushes {
		f.Add(body[:min(len(body), 1000)])
	}
	forMain := regexp.MustCompile(`^(?i)[0-9a-f]{40} [0-9a-f]{40} (?-i)refs/heads/main(\x00|\n?$)`)
	f.Fuzz(func(t *testing.T, body string) {
		updates, err := ReadPush(strings.NewReader(body))
		if err != nil || strings.Contains(body, "push-cert") {
			return
		}
		var size int
		for ; !strings.HasPrefix(body, "0000"); body = body[size:] {
			if _, err := fmt.Sscanf(body[:4], "%x", &size); err != nil {
				t.Fatal(err)
			}
			if forMain.MatchString(body[4:size]) && !slices.ContainsFunc(updates, func(u Update) bool { return u.Branch() == "main" }) {
				t.Errorf("%q was passed over", body[:size])
			}
		}
	})
}
