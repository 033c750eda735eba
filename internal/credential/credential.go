// Package credential describes a value that a workspace can use and never holds, and judges the requests that want it.
// The workspace has a placeholder instead, which package intercept exchanges on the way out.
package credential

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/berth-ssh/berth/internal/netrule"
	"github.com/berth-ssh/berth/internal/redact"
)

const (
	// HTTPS is the port of a host that names none.
	HTTPS = 443
	// DefaultUsername is what GitHub wants with a token. GitLab and Gitea take any.
	DefaultUsername = "x-access-token"
	// MaxValue is what most servers take in one header.
	MaxValue = 16 << 10

	// PlaceholderPrefix begins a placeholder. No header or URL needs to quote one.
	PlaceholderPrefix = "berth-placeholder-"
	// PlaceholderDigits is how many hexadecimal digits follow the prefix.
	PlaceholderDigits = 32
)

// Credential is one table of the configuration. It does not change once it is read.
type Credential struct {
	// Name is that of its variable. Owner is the user whose it is, or "" for a workspace's.
	Name, Owner string
	Source      Source
	Hosts       []Host
	// Username is what git sends with it.
	Username string
	// Allow is nil for every request.
	Allow, Ask []Rule
	AskRefs    []Branch
}

// Source is where the value comes from. One of File, Value and Command is set.
type Source struct {
	File, Value string
	Command     []string
	// Dir is where Command runs, again once its output is older than Refresh.
	Dir     string
	Refresh time.Duration
}

// CheckName refuses a variable that sessions need for something else.
func CheckName(name string) error {
	needed := []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "EMAIL", "JAVA_TOOL_OPTIONS"}
	if slices.Contains(needed, name) || strings.HasPrefix(name, "GIT_CONFIG") || strings.HasPrefix(name, "SSL_CERT_") || strings.HasPrefix(name, "LD_") {
		return fmt.Errorf("sessions need the variable %s for something else; choose a name such as GITHUB_TOKEN", name)
	}
	return nil
}

// ParseValue drops the white space around a value. Its error does not repeat the text.
func ParseValue(text string) (string, error) {
	switch value := strings.TrimSpace(text); {
	case value == "":
		return "", errors.New("the value is empty")
	case len(value) < redact.MinLength:
		return "", fmt.Errorf("the value has under %d bytes, too few to find it safely in a server's answer", redact.MinLength)
	case len(value) > MaxValue:
		return "", fmt.Errorf("the value is over the limit of %d KiB", MaxValue>>10)
	case strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("the value has several lines or a control character, which a header cannot; leave only the token")
	case strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII }):
		return "", errors.New("the value has a character beyond ASCII, perhaps an invisible one; copy it again")
	case strings.ContainsAny(value[:1], `"'`) && strings.HasSuffix(value, value[:1]):
		return "", errors.New("the value stands in quotes; leave only the token")
	default:
		return value, nil
	}
}

// Host is a server to which a credential may go.
type Host struct{ netrule.Rule }

// ParseHost reads a name, "*." and a name, or an address, each with or without a port.
func ParseHost(text string) (Host, error) {
	rule, err := netrule.Parse(text)
	switch {
	case strings.TrimSpace(text) == "*":
		return Host{}, errors.New(`"*" would send the value to anyone; name each host`)
	case err != nil:
		return Host{}, err
	case rule.Wildcard && !strings.Contains(rule.Name, "."):
		return Host{}, fmt.Errorf("%.80q is a whole top-level domain; name each host", text)
	case rule.Name == "" && !rule.Network.IsSingleIP():
		return Host{}, fmt.Errorf("%.80q is a network; name each host", text)
	case rule.Port == netrule.AnyPort:
		rule.Port = HTTPS
	}
	return Host{rule}, nil
}

// Is takes a name in lower case, or an address.
func (h Host) Is(host string, port uint16) bool {
	if h.Name != "" {
		return h.Port == port && h.HasName(host)
	}
	address, _ := netip.ParseAddr(host)
	return h.Port == port && h.Network.Addr() == address
}

// String leaves out the usual port, as a URL does.
func (h Host) String() string {
	switch {
	case h.Wildcard:
		return Authority("*."+h.Name, h.Port)
	case h.Name != "":
		return Authority(h.Name, h.Port)
	}
	return Authority(h.Network.Addr().String(), h.Port)
}

// Authority is a host and port as a URL has them.
func Authority(host string, port uint16) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port == HTTPS {
		return host
	}
	return fmt.Sprint(host, ":", port)
}

// IsFor reports whether the credential may go to a host.
func (c *Credential) IsFor(host string, port uint16) bool {
	return slices.ContainsFunc(c.Hosts, func(h Host) bool { return h.Is(host, port) })
}

// String names the credential in a message. It has no value in it.
func (c *Credential) String() string {
	if c.Owner == "" {
		return c.Name
	}
	return c.Name + " of " + c.Owner
}

// ParseUsername allows nothing that a shell would need quoted.
func ParseUsername(text string) (string, error) {
	if text == "" || strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789._-+@") != "" {
		return "", fmt.Errorf("%.70q is not a user name of letters, digits and . _ - + @", text)
	}
	return text, nil
}
