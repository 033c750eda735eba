package control

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/hostetc"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/state"
)

func (in *invocation) serveCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "serve", Short: "Run the daemon", Args: exactly(0),
		Long: `Run the daemon. Without root it enforces less, and says what.

With no users configured, it makes the operator "owner" from your ~/.ssh/*.pub, or
from a new key, and prints the line that connects.

SIGHUP reloads the configuration; a bad file keeps the old one. SIGTERM leaves running
workspaces for the next daemon. SIGINT (Ctrl-C) stops them. Their files are always kept.`,
		Example: `  sudo berth serve
  sudo berth serve --config berth.toml --listen 0.0.0.0:2222`,
		RunE: in.onHost(func(*cobra.Command, []string) error { return in.Serve(in.source, in.stdout, in.stderr) }),
	}
	c.Flags().StringArrayVar(&in.source.Listen, "listen", nil, "listen on `ADDR`, in place of the configured addresses; may be repeated")
	c.Flags().StringVar(&in.source.Network, "network", "", "give workspaces the network `PROFILE` by default: none, allowlist or public")
	c.Flags().StringVar(&in.source.Web, "web", "", "serve the dashboard and the HTTP API on `ADDR`, in place of web.listen")
	return c
}

func (in *invocation) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print berth's version", Args: exactly(0),
		Example: `  berth version
  ssh shop@berth berth version    the server's`,
		RunE: in.anywhere(func(*cobra.Command, []string) error {
			return in.print(map[string]string{"version": in.Version, "go": runtime.Version()}, "berth %s\n", in.Version)
		}),
	}
}

func (in *invocation) configCommand() *cobra.Command {
	const example = `  berth config check
  berth config check --config berth.toml`
	return group("config", "Work with the configuration file", example, &cobra.Command{
		Use: "check", Short: "Check the configuration and the key files that it names", Args: exactly(0), Example: example,
		RunE: in.onHost(func(*cobra.Command, []string) error { return in.checkConfig() }),
	}, &cobra.Command{
		Use: "reload", Short: "Have the daemon read the configuration again, and say what is wrong with it", Args: exactly(0),
		Long: "Have the daemon read its configuration again, as on SIGHUP. If that has a fault, this prints the file and line, and the old settings stay.",
		Example: `  sudo berth config reload
  ssh shop@berth berth config reload`,
		RunE: in.inDaemon(func(c *cobra.Command, _ []string) error {
			reloaded, err := in.caller.ReloadConfig(c.Context())
			if err != nil {
				return err
			}
			for i := 0; i < len(reloaded.Warnings) && !in.json; i++ {
				in.console.Say("warning: " + printable(reloaded.Warnings[i]))
			}
			return in.print(reloaded, "reloaded\n")
		}),
	})
}

func (in *invocation) checkConfig() error {
	cfg, err := config.Load(in.source)
	if err != nil {
		return err
	}
	if err := cfg.CheckCredentialFiles(); err != nil {
		return err
	}
	warnings := []string{}
	stored, err := state.ReadUsers(cfg.StateDir)
	if errors.Is(err, fs.ErrPermission) {
		warnings = append(warnings, "the users added by command were not compared; run with sudo for that")
	} else if err != nil {
		return err
	}
	users, err := identity.NewDirectory(cfg.Users, identity.Standing(cfg.Users, stored), cfg.Trust)
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(cfg.File, cfg.StateDir), err)
	}
	warnings = append(warnings, users.Warnings()...)
	warnings = append(warnings, cfg.CredentialWarnings()...)
	for _, problem := range hostetc.Named(cfg.HostEtc()).Problems {
		warnings = append(warnings, "host_etc: "+problem.Error())
	}
	if !in.json {
		for _, warning := range warnings {
			fmt.Fprintln(in.stderr, "berth: warning:", warning)
		}
	}
	return in.print(map[string]any{"ok": true, "file": cfg.File, "users": len(users.All()), "warnings": warnings},
		"%s: ok\n", printable(cmp.Or(cfg.File, "no configuration file; the defaults")))
}

func (in *invocation) sshConfigCommand() *cobra.Command {
	var user string
	c := &cobra.Command{
		Use: "ssh-config", Short: "Print a block for ~/.ssh/config, with the known_hosts line", Args: exactly(0),
		Long: `Print a block for ~/.ssh/config, with the known_hosts line. With --user NAME, its Host is berth-NAME.
Keep an agent's block in a file of its own, and name that with ssh -F: ssh offers the keys of a "Host *" block to every host.`,
		Example: `  sudo berth ssh-config >> ~/.ssh/config
  sudo berth ssh-config --user coder > coder.ssh    then: ssh -F coder.ssh shop@berth-coder`,
		RunE: in.inDaemon(func(*cobra.Command, []string) error {
			directions, err := in.caller.Directions(user)
			if err != nil {
				return err
			}
			return in.print(directions, "%s", directions.Config)
		}),
	}
	c.Flags().StringVar(&user, "user", "", "describe the user `NAME` (default: you; on the host, the first operator)")
	return c
}
