package directions

import (
	"fmt"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// sharedAlias is the Host name in `ssh shop@berth`.
const sharedAlias = "berth"

// ownAlias is a Host name that only one user's block has. A name has no dot, so it matches no pattern of another block.
func ownAlias(user string) string { return sharedAlias + "-" + user }

// recipe is one user's way to one server.
type recipe struct {
	// address is host:port.
	address string
	hostKey ssh.PublicKey
	// aliases are its Host names. ssh offers the keys of every block that matches a name, so only an alias of the user's own is safe from other blocks.
	aliases       []string
	identityFiles []string
	// workspaces each get a Host of their own, since editors list only names without wildcards.
	workspaces []string
	// knownHostsFile holds the server's line already. If it is empty, the block shows the line in a comment.
	knownHostsFile string
	// unshared keeps ssh from using a connection that is open, which may be someone else's.
	unshared bool
}

// knownHosts is the server's line for a known_hosts file.
func (r recipe) knownHosts() string { return knownhosts.Line([]string{r.address}, r.hostKey) }

// block is an ssh_config block. It names its keys, and forbids those that an ssh-agent would offer.
func (r recipe) block() string {
	var b strings.Builder
	if r.knownHostsFile == "" {
		fmt.Fprintf(&b, "# Add this line to ~/.ssh/known_hosts, without the #:\n# %s\n", r.knownHosts())
	}
	if r.aliases[0] == sharedAlias {
		b.WriteString(r.workspaceHosts() + r.serverHost())
	} else { // the user's own alias is the first word that a reader sees
		b.WriteString(r.serverHost() + r.workspaceHosts())
	}
	return b.String()
}

func (r recipe) workspaceHosts() string {
	var b strings.Builder
	for _, workspace := range r.workspaces {
		b.WriteString("Host")
		for _, alias := range r.aliases {
			fmt.Fprintf(&b, " %s.%s", workspace, alias)
		}
		fmt.Fprintf(&b, "\n  User %s\n", workspace)
	}
	return b.String()
}

func (r recipe) serverHost() string {
	host, port, _ := net.SplitHostPort(r.address)
	var b strings.Builder
	b.WriteString("Host")
	for _, alias := range r.aliases {
		fmt.Fprintf(&b, " %s *.%[1]s", alias)
	}
	fmt.Fprintf(&b, "\n  HostName %s\n  Port %s\n", configWord(host), port)
	for _, file := range r.identityFiles {
		fmt.Fprintf(&b, "  IdentityFile %s\n", configWord(file))
	}
	b.WriteString("  IdentitiesOnly yes\n")
	if r.unshared {
		b.WriteString("  ControlPath none\n")
	}
	if r.knownHostsFile != "" {
		fmt.Fprintf(&b, "  UserKnownHostsFile %s\n", configWord(r.knownHostsFile))
	}
	b.WriteString("  SendEnv LANG LC_* COLORTERM\n")
	return b.String()
}

// commandWith is the shell line that connects with nothing but the block in file.
func commandWith(file, workspace string) string {
	if strings.Trim(file, plain) != "" {
		file = "'" + strings.ReplaceAll(file, "'", `'\''`) + "'"
	}
	return fmt.Sprintf("ssh -F %s %s@%s", file, workspace, sharedAlias)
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
