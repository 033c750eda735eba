package control

import (
	"io"
	"os"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/image"
)

func (in *invocation) imageCommands() []*cobra.Command {
	return []*cobra.Command{group("image", "Pull, list and remove the images that workspaces run on", `  berth image pull registry.example.com/team/dev:1
  berth image list`,
		&cobra.Command{
			Use: "pull REF", Short: "Fetch an image, or its newer version, and print its ID", Args: exactly(1),
			Long: `Fetch an image, or its newer version, and print its ID.

REF is a registry reference, or on the host oci:DIR[:TAG], archive:FILE[:NAME:TAG] or dir:DIR.
A running workspace keeps the version that it started with.`,
			Example: `  berth image pull registry.example.com/team/dev:1
  berth image pull archive:dev.tar`,
			RunE: in.withImage(in.pullImage),
		},
		&cobra.Command{
			Use: "list", Short: "List the images in the store, with the workspaces that run on each", Args: exactly(0),
			Example: "  berth image list --json",
			RunE:    in.inDaemon(func(*cobra.Command, []string) error { return in.printImages(in.caller.Images()) }),
		},
		&cobra.Command{
			Use: "remove REF", Short: "Remove an image, by name or ID, unless a workspace runs on it", Args: exactly(1),
			Example: "  berth image remove registry.example.com/team/dev:1",
			RunE:    in.withImage(func(_ *cobra.Command, args []string) error { return in.printRemoved(in.caller.RemoveImage(args[0])) }),
		},
		&cobra.Command{
			Use: "prune", Short: "Remove the images that no workspace runs on and the configuration does not name", Args: exactly(0),
			Example: "  berth image prune",
			RunE:    in.inDaemon(func(*cobra.Command, []string) error { return in.printRemoved(in.caller.PruneImages()) }),
		},
	)}
}

// withImage is inDaemon for a command whose argument may hold a path, which is relative to the process on the host.
func (in *invocation) withImage(run runner) runner {
	return in.anywhere(func(c *cobra.Command, args []string) error {
		if in.caller != nil {
			return run(c, args)
		}
		here, err := os.Getwd()
		if err != nil {
			return err
		}
		if ref, _ := image.ParseReference(args[0], here); ref.Local() {
			args[0] = ref.String()
		}
		request := adminRequest{Args: []string{"image", c.Name()}}
		if in.json {
			request.Args = append(request.Args, "--json")
		}
		request.Args = append(request.Args, "--", args[0])
		if file, ok := in.stderr.(*os.File); ok && !in.json && c.Name() == "pull" {
			if cols, rows, err := term.GetSize(int(file.Fd())); err == nil {
				request.Size = &backend.Size{Rows: uint16(rows), Cols: uint16(cols)}
				in.stdout = withoutReturns(in.stdout)
			}
		}
		return in.relay(request, noInput)
	})
}

// withoutReturns undoes what the daemon adds for a terminal in raw mode, so that `id=$(berth image pull REF)` works.
func withoutReturns(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) error {
		_, err := io.WriteString(w, strings.ReplaceAll(string(p), "\r\n", "\n"))
		return err
	})
}

func (in *invocation) pullImage(c *cobra.Command, args []string) error {
	con := in.console
	if in.json {
		con = nil
	}
	pulled, err := in.caller.PullImage(c.Context(), args[0], con)
	if err != nil {
		return err
	}
	return in.print(pulled, "%s\n", pulled.ID)
}

func (in *invocation) printImages(images []image.Image, err error) error {
	if err != nil {
		return err
	}
	return table(in, images, "NAME ID SIZE PULLED WORKSPACES", func(i image.Image) []string {
		return []string{i.Name, i.Short(), units.BytesSize(float64(i.Size)), timeCell(&i.Pulled), strings.Join(i.Workspaces, ",")}
	})
}

func (in *invocation) printRemoved(images []image.Image, err error) error {
	for _, i := range images {
		if err := in.print(i, "removed %s\n", strings.TrimSpace(i.Short()+" "+printable(i.Name))); err != nil {
			return err
		}
	}
	return err
}
