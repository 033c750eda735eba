package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/berth-ssh/berth/internal/identity"
)

const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"berth.toml": text, "ada.pub": "\ufeff# mine\r\n\r\n" + key + " ada\r\n", "bad.pub": key + "\nnonsense\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(Source{File: filepath.Join(dir, "berth.toml")})
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestExampleLoads(t *testing.T) {
	c, err := Load(Source{File: "../../etc/berth.toml"})
	if err != nil {
		t.Fatal(err)
	}
	want := new(Config).Workspace("shop")
	want.Memory, want.CPUs, want.Pids, want.IdleTimeout, want.Env = 4<<30, 2, 1024, time.Hour, map[string]string{"EDITOR": "vim"}
	if got := c.Workspace("shop"); !reflect.DeepEqual(got, want) || len(c.Users) != 3 || c.Limits != defaultLimits() {
		t.Errorf("shop is %+v, with %d users and the limits %+v", got, len(c.Users), c.Limits)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	c := mustLoad(t, "\ufeffstate_dir = 'state'\r\n[users.Ada]\r\nrole = \"OPERATOR\"\r\nkeys_file = \"ada.pub\"\r\nworkspaces = \"Shop\"\r\n")
	u := c.Users[0]
	if u.Name != "ada" || u.Role != identity.Operator || len(u.Keys) != 1 || u.Workspaces[0] != "shop" {
		t.Errorf("%+v", u)
	}
	if c.StateDir != filepath.Join(filepath.Dir(c.File), "state") {
		t.Errorf("state_dir is %s", c.StateDir)
	}
	for _, size := range []string{`"2G"`, `"2GB"`, `"2 GiB"`, `"2gib"`, `" 2048 M "`, `2147483648`} {
		if got := mustLoad(t, "defaults.memory = "+size).Workspace("a").Memory; got != 2<<30 {
			t.Errorf("%s is %d", size, got)
		}
	}
	for text, want := range map[string]time.Duration{`"90m"`: 90 * time.Minute, `"1h 30m"`: 90 * time.Minute, `"1d 1H"`: 25 * time.Hour, `0`: 0} {
		if got := mustLoad(t, "defaults.idle_timeout = "+text).Workspace("a").IdleTimeout; got != want {
			t.Errorf("%s is %v", text, got)
		}
	}
}

func TestMostSpecificWinsKeyByKey(t *testing.T) {
	c := mustLoad(t, `
workspaces.scratch-1 = { pids = 40 }
workspaces."scratch-1*" = { pids = 30, cpus = 0 }
workspaces."*" = { pids = 10, cpus = 1, max_lifetime = "1h" }
workspaces."scratch-*" = { pids = 20 }
defaults = { pids = 9, memory = "1G", max_lifetime = "2h" }
`)
	for name, pids := range map[string]int64{"scratch-1": 40, "scratch-12": 30, "scratch-2": 20, "shop": 10} {
		if w := c.Workspace(name); w.Pids != pids || w.Memory != 1<<30 || w.MaxLifetime != time.Hour || (w.CPUs == 0) != (pids >= 30) {
			t.Errorf("%s: %+v", name, w)
		}
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	const ada = "[users.ada]\nrole = 'member'\n"
	for text, want := range map[string]string{
		"\nlisen = 'x'":                                        `:2: lisen: unknown key; the nearest here is "listen"`,
		"\n\n[user.ada]\nrole = 'member'":                      `:3: user: unknown key; the nearest here is "users"`,
		"[defaults]\nMemory = '1G'":                            `:2: defaults.Memory: unknown key; the nearest here is "memory"`,
		"[defaults]\nidle = '1h'":                              `:2: defaults.idle: unknown key; the nearest here is "idle_timeout"`,
		"[defaults]\nhost_etc = '/etc/../a'":                   `:2: defaults.host_etc: must be a file or directory below /etc`,
		"[defaults]\nhost_etc = '/etc/hosts'":                  `:2: defaults.host_etc: each workspace has a /etc/hosts of its own`,
		"[defaults]\nhost_etc = '/etc/*.d'":                    `:2: defaults.host_etc: takes no patterns`,
		"[defaults.credentials.A]\nhosts = 'a.example'":        `:1: defaults.credentials.A: say where the value is`,
		"[defaults.credentials.A]\ncommand = ['a']":            `:1: defaults.credentials.A: say where the value may go`,
		"[defaults.credentials.A]\ncommand = 'gh auth token'":  `:2: defaults.credentials.A.command: must be a program and its arguments`,
		"[defaults.credentials.A]\nrefresh = '1h'":             `:2: defaults.credentials.A.refresh: is only for a command`,
		"[defaults.credentials.A]\nhosts = ['*']":              `:2: defaults.credentials.A.hosts: "*" would send the value to anyone`,
		"[defaults.credentials.A]\nallow = ['/repos/*']":       `:2: defaults.credentials.A.allow: "/repos/*" is not a method and a path`,
		"[defaults.credentials.A]\nask = ['GET /a?b=c']":       `:2: defaults.credentials.A.ask: "GET /a?b=c" has a query`,
		"[defaults.credentials.A]\nask = ['DELET /*']":         `:2: defaults.credentials.A.ask: "DELET /*" is not a method and a path`,
		"[defaults.credentials.A]\nask = ['PUT /{repo}']":      `:2: defaults.credentials.A.ask: "PUT /{repo}" has a name in brackets`,
		"[defaults.credentials.A]\nask_refs = ['origin/main']": `:2: defaults.credentials.A.ask_refs: "origin/main" is a clone's name`,
		"[defaults.credentials.A]\nenv = 'sk-0123456789'":      `:2: defaults.credentials.A.env: the variable is not set; give its name`,
		"[defaults.credentials.A]\nask_refs = ['a b']":         `:2: defaults.credentials.A.ask_refs: "a b" is not a branch`,
		"[defaults.credentials.A]\nusername = '$(a)'":          `:2: defaults.credentials.A.username: "$(a)" is not a user name`,
		"[defaults]\nmemory = 'lots'":                          `:2: defaults.memory: "lots" is not a size`,
		"[defaults]\nmemory = 512":                             `:2: defaults.memory: "512" is below the least`,
		"[defaults]\nmemory = 2GiB":                            `need quotes`,
		"[defaults]\nmemory = '1,5G'":                          `is not a size`,
		"[defaults]\nmemory = 'NaN'":                           `is not a size`,
		"[defaults]\nidle_timeout = 60":                        `:2: defaults.idle_timeout: "60" is not a duration`,
		"[defaults]\nidle_timeout = '-1h'":                     `is not a duration`,
		"[defaults]\nidle_timeout = '1d5'":                     `is not a duration`,
		"[defaults]\ncpus = nan":                               `is not a number of CPUs`,
		"[defaults]\npids = 1.5":                               `is not a whole number`,
		"[defaults]\nnetwork = 'open'":                         `use "none"`,
		"[defaults]\nenv = { A = 1 }":                          `:2: defaults.env.A: must be text`,
		"[workspaces.scratch-*]":                               `a pattern needs quotes`,
		"[workspaces.'../x']":                                  `is not a valid name or pattern`,
		"[workspaces.a]\n[workspaces.A]":                       `there is already a table for a`,
		"defaults = 3":                                         `:1: defaults: must be a table`,
		"[[users]]\nrole = 'member'":                           `users: must be a table`,
		"listen = 2222":                                        `:1: listen: must be`,
		"listen = '2222'":                                      `is not an address`,
		"listen = []":                                          `the list is empty`,
		"listen = “127.0.0.1:22”":                              `use straight quotes`,
		"public_address = \"a\\nHost b:22\"":                   `is not an address`,
		"ciphers = ['3des-cbc']":                               `is not one of`,
		"[limits]\nchannels = 0":                               `:2: limits.channels`,
		"\n[users.ada]":                                        `:2: users.ada: needs a role`,
		"[users.ada]\nrole = 'admin'":                          `:2: users.ada.role: "admin" is not a role`,
		ada + "policy = 'lax'":                                 `:3: users.ada.policy: "lax" is not available`,
		ada + "shell = 'zsh'":                                  `:3: users.ada.shell`,
		ada + "keys_file = 'absent.pub'":                       `absent.pub: no such file`,
		ada + "keys_file = 'bad.pub'":                          `bad.pub: line 2: not a public key`,
		ada + "owner = 'ada'":                                  `only an agent can have`,
		ada + "[users.ADA]\nrole = 'agent'":                    `there is already a user named ada`,
		ada + "keys_file = 'ada.pub'\n[users.bob]\nrole = 'agent'\nkeys = ['" + key + "']": `:4: users.bob: the key SHA256:`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "berth.toml:") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestCommandLineAndEnvironment(t *testing.T) {
	file := mustLoad(t, "listen = ':1'\nstate_dir = '/a'").File
	t.Setenv("BERTH_CONFIG", file)
	if c, err := Load(Source{}); err != nil || c.StateDir != "/a" || c.Listen[0] != ":1" {
		t.Errorf("%+v, %v", c, err)
	}
	if c, err := Load(Source{StateDir: "/b", Listen: []string{":2"}}); err != nil || c.StateDir != "/b" || c.Listen[0] != ":2" {
		t.Errorf("%+v, %v", c, err)
	}
	if _, err := Load(Source{File: file + ".absent"}); err == nil {
		t.Error("a missing file turned into the defaults")
	}
}
