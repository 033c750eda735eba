package container

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/rootfs"
	"github.com/berth-ssh/berth/container/internal/wire"
)

const (
	// systemPath ends with where Go's own instructions put it.
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/games:/usr/local/go/bin"
	gemHome    = wire.Home + "/.local/share/gem"
)

// variables are the image's own, with a PATH.
func (i Image) variables() map[string]string {
	env := map[string]string{"LANG": rootfs.UTF8}
	for _, variable := range i.Env {
		if name, value, ok := strings.Cut(variable, "="); ok && name != "" && !strings.Contains(variable, "\x00") {
			env[name] = value
		}
	}
	env["PATH"] = cmp.Or(env["PATH"], systemPath)
	return env
}

// sessionVariables are what every session starts with. They send what
// pip, npm, Go, Cargo and RubyGems install to the home directory, and find it there.
func (i Image) sessionVariables() map[string]string {
	env := i.variables()
	// Images point these into the root, which is read-only here. Their defaults are in the home directory.
	for _, name := range []string{"GOPATH", "GOBIN", "GOCACHE", "GOMODCACHE", "CARGO_HOME", "npm_config_prefix", "BUNDLE_APP_CONFIG", "BUNDLE_PATH"} {
		delete(env, name)
	}
	if gems := env["GEM_HOME"]; gems != "" && env["GEM_PATH"] == "" {
		env["GEM_PATH"] = gems + ":" // the image's own stay usable; the colon keeps Ruby's defaults
	}
	maps.Copy(env, map[string]string{
		"HOME": wire.Home, "USER": wire.User, "LOGNAME": wire.User,
		"PATH": strings.Join([]string{
			path.Dir(Helper), wire.Home + "/.local/bin", wire.Home + "/go/bin", wire.Home + "/.cargo/bin", gemHome + "/bin", env["PATH"],
		}, ":"),
		"NPM_CONFIG_PREFIX": wire.Home + "/.local",
		"GEM_HOME":          gemHome,
		// pip turns to ~/.local by itself, unless the distribution forbids that (PEP 668). It cannot break a read-only system.
		"PIP_BREAK_SYSTEM_PACKAGES": "1",
	})
	return env
}

// environment is a session's variables, with the command's over the standard ones.
func (c *Container) environment(command Command) map[string]string {
	env, trusting := c.record.Image.sessionVariables(), command.Authority != nil
	for name, value := range c.authorVariables(command.Author) {
		env[name] = cmp.Or(env[name], value)
	}
	if c.record.HasRun {
		env["XDG_RUNTIME_DIR"] = wire.UserRun
	}
	if trusting {
		rootfs.AddTrust(env)
	}
	maps.Copy(env, command.Env)
	if trusting {
		rootfs.AddJavaTrust(env)
	}
	if !rootfs.NamesForeign(env) {
		return env
	}
	if root, err := c.runtime.openGuest(c.name, "root", unix.O_PATH); err == nil {
		defer root.Close()
		rootfs.Root{File: root}.FitClient(env)
	}
	return env
}
