package credential

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
)

// maxEntries bounds each list of a Given.
const maxEntries = 64

// Given is a credential as a user gives it by command. The JSON form is the API's, and how the state directory keeps it.
type Given struct {
	Value    string   `json:"value"`
	Hosts    []string `json:"hosts"`
	Username string   `json:"username,omitempty"`
	Allow    []string `json:"allow,omitempty"`
	Ask      []string `json:"ask,omitempty"`
	AskRefs  []string `json:"ask_refs,omitempty"`
}

// Parse returns the credential of that name and owner. Its error does not repeat the value.
func (g Given) Parse(name, owner string) (*Credential, error) {
	if valid, _ := regexp.MatchString(`^[A-Za-z_][A-Za-z0-9_]{0,99}$`, name); !valid {
		return nil, errors.New("a credential's name is that of its variable, such as GITHUB_TOKEN; its value goes on standard input")
	}
	if len(g.Hosts) == 0 {
		return nil, errors.New("say where the value may go, as with --hosts api.example.com")
	}
	c := &Credential{Name: name, Owner: owner}
	var errs [6]error
	c.Source.Value, errs[0] = ParseValue(g.Value)
	c.Username, errs[1] = ParseUsername(cmp.Or(g.Username, DefaultUsername))
	c.Hosts, errs[2] = parseEach(g.Hosts, ParseHost)
	c.Allow, errs[3] = parseEach(g.Allow, ParseRule)
	c.Ask, errs[4] = parseEach(g.Ask, ParseRule)
	c.AskRefs, errs[5] = parseEach(g.AskRefs, ParseBranch)
	return c, errors.Join(CheckName(name), errors.Join(errs[:]...))
}

func parseEach[T any](texts []string, parse func(string) (T, error)) (all []T, err error) {
	for _, text := range texts {
		if len(all) == maxEntries || len(text) > MaxPath {
			return nil, fmt.Errorf("a list has at most %d entries, of %d KiB each", maxEntries, MaxPath>>10)
		}
		entry, err := parse(text)
		if err != nil {
			return nil, err
		}
		all = append(all, entry)
	}
	return all, nil
}
