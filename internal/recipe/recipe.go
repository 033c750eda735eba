// Package recipe writes what a client needs in order to connect: ssh_config blocks and known_hosts lines.
package recipe

import (
	"fmt"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Alias is the Host name in every block, as in `ssh shop@berth`.
const Alias = "berth"

// Recipe is one user's way to one server.
type Recipe struct {
	// Address is host:port.
	Address       string
	HostKey       ssh.PublicKey
	IdentityFiles []string
	// Workspaces each get a Host of their own, since editors list only names without wildcards.
	Workspaces []string
	// KnownHostsFile holds the KnownHosts line already. If it is empty, the block shows the line in a comment.
	KnownHostsFile string
}

// KnownHosts is the server's line for a known_hosts file.
func (r Recipe) KnownHosts() string {
	return knownhosts.Line([]string{r.Address}, r.HostKey)
}

// Block is an ssh_config block. It names its keys and forbids others, so that an
// agent's ssh never signs in with its owner's key.
func (r Recipe) Block() string {
	host, port, _ := net.SplitHostPort(r.Address)
	var b strings.Builder
	if r.KnownHostsFile == "" {
		fmt.Fprintf(&b, "# Add this line to ~/.ssh/known_hosts, without the #:\n# %s\n", r.KnownHosts())
	}
	for _, workspace := range r.Workspaces {
		fmt.Fprintf(&b, "Host %s.%s\n  User %[1]s\n", workspace, Alias)
	}
	fmt.Fprintf(&b, "Host %s *.%[1]s\n  HostName %s\n  Port %s\n", Alias, configWord(host), port)
	for _, file := range r.IdentityFiles {
		fmt.Fprintf(&b, "  IdentityFile %s\n", configWord(file))
	}
	b.WriteString("  IdentitiesOnly yes\n")
	if r.KnownHostsFile != "" {
		fmt.Fprintf(&b, "  UserKnownHostsFile %s\n", configWord(r.KnownHostsFile))
	}
	b.WriteString("  SendEnv LANG LC_* COLORTERM\n")
	return b.String()
}

// Command is the shell line that connects with the block in file.
func Command(file, workspace string) string {
	if strings.Trim(file, plain) != "" {
		file = "'" + strings.ReplaceAll(file, "'", `'\''`) + "'"
	}
	return fmt.Sprintf("ssh -F %s %s@%s", file, workspace, Alias)
}

// plain characters mean nothing to a shell or to ssh.
const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:@"

func configWord(word string) string {
	if strings.Trim(word, plain+"~") == "" {
		return word
	}
	// A newline has no escape, and must not start another directive.
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", "?").Replace(word) + `"`
}
