package container

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/berth-ssh/berth/container/internal/rootfs"
	"github.com/berth-ssh/berth/internal/names"
)

// authorVariables make git commit under a name, unless its user has set another. git has no variable for a name that yields to its
// configuration, so each author gets a system configuration of their own. Without that file, commits only lack the name.
func (c *Container) authorVariables(author string) map[string]string {
	if name, _ := names.Parse(author); name == "" || name != author {
		return nil
	}
	env := map[string]string{"EMAIL": author + "@berth.invalid"}
	if c.CanTrust() && c.writeAuthor(author) == nil {
		env["GIT_CONFIG_SYSTEM"] = rootfs.Trust + "/" + authorFile(author)
	}
	return env
}

func authorFile(author string) string { return "gitconfig-" + author }

func (c *Container) writeAuthor(author string) error {
	c.trust.mu.Lock()
	defer c.trust.mu.Unlock()
	path, text := filepath.Join(c.path(trustDir), authorFile(author)), fmt.Sprintf("[user]\n\tname = %s\n[include]\n\tpath = /etc/gitconfig\n", author)
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(text)) && info.Mode() == 0o644 {
		return nil
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}
