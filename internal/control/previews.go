package control

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/access"
)

func (in *invocation) previewCommand() *cobra.Command {
	return group("preview", "Show a port of a workspace in a browser", `  ssh shop@berth berth preview add 5173 --with bob --for 2h
  ssh shop@berth berth preview list`,
		in.addPreviewCommand(),
		&cobra.Command{
			Use: "list", Short: "List the previews of your workspaces, and those that name you", Args: exactly(0),
			Example: "  berth preview list --workspace shop --json",
			RunE:    in.inDaemon(func(*cobra.Command, []string) error { return in.listPreviews() }),
		},
		&cobra.Command{
			Use: "remove ID", Short: "End a preview, and cut its open connections", Args: exactly(1),
			Example: "  berth preview remove k3v7q2m4xa",
			RunE:    in.inDaemon(func(_ *cobra.Command, args []string) error { return in.caller.RemovePreview(args[0]) }),
		},
	)
}

func (in *invocation) previewURL(id string) (string, error) {
	if in.PreviewURL == nil {
		return "", errors.New("previews need the dashboard, which is off; an operator turns it on with `listen` under [web]")
	}
	return in.PreviewURL(id)
}

func (in *invocation) addPreviewCommand() *cobra.Command {
	var with []string
	var lifetime time.Duration
	c := &cobra.Command{
		Use: "add PORT [--with USER] [--for T]", Short: "Print a link to a port of the workspace", Args: exactly(1),
		Long: `Print a link to a port of the workspace. It opens for the workspace's users who may forward ports, and for
those that --with names. Each must be signed in to the dashboard. --with needs the workspace's maker or an operator.`,
		Example: `  ssh shop@berth berth preview add 5173
  berth preview add 8000 --workspace shop --with bob --for 2h`,
		RunE: in.inDaemon(func(c *cobra.Command, args []string) error {
			caller, err := in.atWorkspace()
			if err != nil {
				return err
			}
			if err := caller.MayAddPreviews(); err != nil {
				return err
			}
			port, err := strconv.Atoi(args[0])
			if err != nil {
				return fmt.Errorf("%.40q is not a port such as 5173", args[0])
			}
			if _, err := in.previewURL(""); err != nil {
				return err
			}
			preview, err := caller.OfferPreview(c.Context(), port, with, lifetime)
			if err != nil {
				return err
			}
			preview.URL, _ = in.previewURL(preview.ID)
			return in.print(preview, "%s\n", preview.URL)
		}),
	}
	c.Flags().StringSliceVar(&with, "with", nil, "also let `USER` open it, who needs no shell there; may be repeated")
	c.Flags().Var(durationFlag{&lifetime}, "for", "end it after `T` (default 24h)")
	return c
}

func (in *invocation) listPreviews() error {
	name, err := in.picked()
	if err != nil {
		return err
	}
	rows, err := in.caller.Previews(name)
	if err != nil {
		return err
	}
	for i := range rows {
		rows[i].URL, _ = in.previewURL(rows[i].ID) // or none while the dashboard is off
	}
	return table(in, rows, "ID WORKSPACE PORT USER WITH EXPIRES URL", func(p access.Preview) []string {
		return []string{p.ID, p.Workspace, fmt.Sprint(p.Port), p.User, strings.Join(p.With, ","), timeCell(&p.Expires), p.URL}
	})
}
