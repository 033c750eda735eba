package config

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/netrule"
	"github.com/berth-ssh/berth/internal/textfile"
)

const (
	// defaultRefresh is well within the hour that short-lived tokens usually last.
	defaultRefresh = 15 * time.Minute
)

// credentials reads a table of them. No problem that it reports holds a value.
func (c *Config) credentials(table value, owner string) map[string]*credential.Credential {
	all := map[string]*credential.Credential{}
	for _, v := range table.entries() {
		v.checkVariable()
		if err := credential.CheckName(v.name()); err != nil {
			v.fail("%v", err)
		}
		all[v.name()] = c.readCredential(v, owner)
	}
	return all
}

func (c *Config) readCredential(table value, owner string) *credential.Credential {
	cred := &credential.Credential{Name: table.name(), Owner: owner, Username: credential.DefaultUsername}
	source, sources, before := &cred.Source, 0, len(table.problems)
	source.Dir, source.Refresh = filepath.Dir(table.file), defaultRefresh
	table.table(fields{
		"file": func(v value) {
			sources++
			source.File = v.path()
			c.KeyFiles = append(c.KeyFiles, source.File)
			c.CredentialFiles = append(c.CredentialFiles, NamedFile{source.File, v.place()})
		},
		"env": func(v value) {
			sources++
			source.Value = fromEnvironment(v, credential.ParseValue)
		},
		"command": func(v value) {
			sources++
			source.Command = parsedList(v, func(word string) (string, error) { return word, nil })
			if _, isList := v.raw().([]any); !isList || len(source.Command) == 0 || source.Command[0] == "" {
				v.fail(`must be a program and its arguments, such as ["gh", "auth", "token"]`)
			}
			for _, word := range source.Command {
				if !filepath.IsAbs(word) {
					word = filepath.Join(source.Dir, word)
				}
				if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
					c.CommandFiles = append(c.CommandFiles, NamedFile{word, v.place()})
				}
			}
		},
		"refresh": func(v value) {
			source.Refresh = v.duration(time.Second)
			if _, ok := table.child("command"); !ok {
				v.fail("is only for a command; a file is read again whenever it changes")
			}
		},
		"hosts":    func(v value) { cred.Hosts = parsedList(v, credential.ParseHost) },
		"username": func(v value) { cred.Username = parsed(v, credential.ParseUsername) },
		"allow":    func(v value) { cred.Allow = append([]credential.Rule{}, parsedList(v, credential.ParseRule)...) },
		"ask":      func(v value) { cred.Ask = parsedList(v, credential.ParseRule) },
		"ask_refs": func(v value) { cred.AskRefs = parsedList(v, credential.ParseBranch) },
	})
	switch {
	case len(table.problems) > before:
	case sources != 1:
		table.fail(`say where the value is, with one of file = "token.txt", env = "NAME" and command = ["gh", "auth", "token"]`)
	case len(cred.Hosts) == 0:
		table.fail(`say where the value may go, as with hosts = ["api.example.com"]`)
	}
	return cred
}

// NamedFile is a path, with the file, line and key that name it.
type NamedFile struct{ Path, Place string }

func (v value) place() string { return fmt.Sprintf("%s:%d: %s", v.file, v.line(), v.key) }

// CheckCredentialFiles names each that has no value now. Load does not, since deleting a token that has leaked must stop no reload.
func (c *Config) CheckCredentialFiles() error {
	var errs []error
	for _, file := range c.CredentialFiles {
		text, err := textfile.Read(file.Path)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", file.Place, err))
		} else if _, err := credential.ParseValue(text); err != nil {
			errs = append(errs, fmt.Errorf("%s: %s: %w", file.Place, file.Path, err))
		}
	}
	return errors.Join(errs...)
}

// ParseRoots adds the authorities of a file to the system's.
// ParseRoots returns the system's roots, and those of a file in PEM.
func ParseRoots(data []byte) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err == nil && !roots.AppendCertsFromPEM([]byte(textfile.Decode(data))) {
		err = errors.New("it has no certificate in PEM form, which begins with -----BEGIN CERTIFICATE-----")
	}
	return roots, err
}

// CredentialWarnings has a line for each host of a credential that a network profile does not allow.
// That is no error, since taking a host away must always work.
func (c *Config) CredentialWarnings() (warnings []string) {
	var patterns []string
	if c.defaults.name != "" {
		patterns = []string{""}
	}
	for _, l := range c.layers {
		patterns = append(patterns, l.pattern)
	}
	for _, user := range c.Users {
		patterns = append(patterns, user.Workspaces...)
	}
	if len(patterns) == 0 {
		patterns = []string{""}
	}
	slices.Sort(patterns)
	for _, pattern := range slices.Compact(patterns) {
		w, where := c.Workspace(pattern), cmp.Or(pattern, "a workspace that has only [defaults]")
		warnings = append(warnings, w.Network.warnOf(w.Credentials, where)...)
		for _, user := range c.Users {
			if user.MayUse(pattern) {
				warnings = append(warnings, w.Network.warnOf(c.UserCredentials[user.Name], where)...)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Templates)) {
		w := c.settings("", Choices{Template: name})
		warnings = append(warnings, w.Network.warnOf(w.Credentials, "the template "+name)...)
	}
	return warnings
}

func (n Network) warnOf(credentials map[string]*credential.Credential, where string) (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(credentials)) {
		if hosts := n.lacks(credentials[name].Hosts); hosts != "" {
			warnings = append(warnings, fmt.Sprintf("the credential %s is unusable for %s in %s, whose network does not allow that; see `network` and `allow_hosts`",
				credentials[name], hosts, where))
		}
	}
	return warnings
}

// lacks lists the hosts that the profile rules out, whatever their addresses.
func (n Network) lacks(hosts []credential.Host) string {
	var lacking []string
	for _, host := range hosts {
		if !n.reaches(host) {
			lacking = append(lacking, host.String())
		}
	}
	return strings.Join(lacking, ", ")
}

func (n Network) reaches(host credential.Host) bool {
	var address netip.Addr
	if host.Name == "" {
		address = host.Network.Addr()
	}
	if n.Profile == "public" && host.Name != netrule.HostName && (host.Name != "" || netrule.ScopeOf(address, nil).Public) {
		return true
	}
	return n.Open() && slices.ContainsFunc(slices.Concat(n.AllowHosts, n.PublicHosts), func(entry string) bool {
		rule, _ := netrule.Parse(entry) // it has been checked
		return rule.HasPort(host.Port) && (rule.Network.Contains(address) || !host.Wildcard && rule.HasName(host.Name) ||
			host.Wildcard && (rule.HasName("any."+host.Name) || host.HasName(rule.Name)))
	})
}
