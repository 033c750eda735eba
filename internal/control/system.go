package control

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/doctor"
)

func (in *invocation) systemCommands() []*cobra.Command {
	return []*cobra.Command{in.installCommand(), in.doctorCommand()}
}

func (in *invocation) installCommand() *cobra.Command {
	var keep, forget bool
	c := &cobra.Command{
		Use: "install PACKAGE...", Short: "Add system packages to a workspace, with its image's apt or apk",
		Long: `Add system packages to a workspace, with its image's apt or apk and within its network profile.

It takes names only: no options, versions, paths or URLs. The packages are there at once in running
shells, and last until the workspace stops. With --keep they come back at every start, on whatever image.`,
		Example: `  berth install ripgrep jq    inside the workspace
  ssh shop@berth berth install --keep ripgrep
  berth install --workspace shop ripgrep`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name at least one package")
			}
			return nil
		},
		RunE: in.inDaemon(func(c *cobra.Command, args []string) error {
			caller, err := in.atWorkspace()
			if err != nil {
				return err
			}
			if forget {
				return caller.ForgetPackages(args)
			}
			install, output := caller.Install, in.stdout
			if keep {
				install = caller.InstallAndKeep
			}
			if in.json {
				output = in.stderr
			}
			if err := install(c.Context(), args, in.console, output); err != nil || !in.json {
				return err
			}
			return in.printJSON(map[string]any{"workspace": caller.Workspace(), "installed": args})
		}),
	}
	c.Flags().BoolVar(&keep, "keep", false, "also install them at every start")
	c.Flags().BoolVar(&forget, "forget", false, "install nothing, and undo --keep for these")
	c.MarkFlagsMutuallyExclusive("keep", "forget")
	return c
}

func (in *invocation) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Say what this host supports, with the fix for each lack", Args: exactly(0),
		Long: `Say what this host supports, with the fix for each lack. Run it as the user that runs the server.

It starts three trial containers, or on Kubernetes a trial pod, and removes them. It exits 1 if the server could not work; a warning
is about something that only some configurations need.`,
		Example: `  sudo berth doctor
  berth doctor --json`,
		RunE: in.onHost(func(c *cobra.Command, _ []string) error {
			results := doctor.Examine(c.Context(), in.source)
			err := table(in, results, "CHECK STATUS DETAIL", func(r doctor.Result) []string {
				if r.Fix != "" {
					r.Detail += "; " + r.Fix
				}
				return []string{r.Check, r.Status, r.Detail}
			})
			if err == nil && slices.ContainsFunc(results, func(r doctor.Result) bool { return r.Status == doctor.Failed }) {
				return exitCode(exitError)
			}
			return err
		}),
	}
}
