package container

import (
	"strings"
	"testing"
)

func TestTheFixNamesWhatForbidsUserNamespaces(t *testing.T) {
	for _, c := range []struct{ setting, value, want string }{
		{"user.max_user_namespaces", "0", "max_user_namespaces="},
		{"kernel.unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "AppArmor"},
		{"kernel.apparmor_restrict_unprivileged_userns", "0", "privileged"},
	} {
		fix := userNamespaceFix(func(name string) string { return map[string]string{c.setting: c.value}[name] })
		if !strings.Contains(fix, c.want) {
			t.Errorf("%s = %s: %s", c.setting, c.value, fix)
		}
	}
}

func TestAnImageKeepsItsVariablesButNotItsPlacesToInstall(t *testing.T) {
	env := Image{Env: []string{"PATH=/usr/local/go/bin:/bin", "GOPATH=/go", "HOME=/root", "A=b=c", "broken", "NUL=\x00"}}.sessionVariables()
	for name, want := range map[string]string{
		"PATH": "/opt/berth/bin:/workspace/.local/bin:/workspace/go/bin:/workspace/.cargo/bin:/workspace/.local/share/gem/bin:/usr/local/go/bin:/bin",
		"HOME": "/workspace", "A": "b=c", "GOPATH": "", "broken": "", "NUL": "",
	} {
		if env[name] != want {
			t.Errorf("%s is %q, want %q", name, env[name], want)
		}
	}
}
