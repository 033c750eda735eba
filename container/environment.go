package container

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"github.com/berth-ssh/berth/container/internal/wire"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// variables are the image's own, with a PATH.
func (i Image) variables() map[string]string {
	env := map[string]string{"LANG": "C.UTF-8"}
	for _, variable := range i.Env {
		if name, value, ok := strings.Cut(variable, "="); ok && name != "" && !strings.Contains(variable, "\x00") {
			env[name] = value
		}
	}
	env["PATH"] = cmp.Or(env["PATH"], systemPath)
	return env
}

// sessionVariables are what every session starts with. They send what
// pip, npm, Go and Cargo install to the home directory, and find it there.
func (i Image) sessionVariables() map[string]string {
	env := i.variables()
	// Images point these into the root, which is read-only here. Their defaults are in the home directory.
	for _, name := range []string{"GOPATH", "GOBIN", "GOCACHE", "GOMODCACHE", "CARGO_HOME", "npm_config_prefix"} {
		delete(env, name)
	}
	maps.Copy(env, map[string]string{
		"HOME": wire.Home, "USER": wire.User, "LOGNAME": wire.User,
		"PATH": strings.Join([]string{
			path.Dir(Helper), wire.Home + "/.local/bin", wire.Home + "/go/bin", wire.Home + "/.cargo/bin", env["PATH"],
		}, ":"),
		"NPM_CONFIG_PREFIX": wire.Home + "/.local",
		// pip turns to ~/.local by itself, unless the distribution forbids that (PEP 668). It cannot break a read-only system.
		"PIP_BREAK_SYSTEM_PACKAGES": "1",
	})
	return env
}
