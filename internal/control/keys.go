package control

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/textfile"
)

// withKeys gives a command on users the --key flag. The file is read in the
// process on the host and travels as standard input: the daemon opens no path for a caller.
func (in *invocation) withKeys(c *cobra.Command, run func(args []string, keys []identity.Key) error) runner {
	path := c.Flags().String("key", "", "read public keys from `FILE`, or with - from standard input")
	return in.anywhere(func(c *cobra.Command, args []string) error {
		if in.caller != nil {
			if err := in.caller.MayManageUsers(); err != nil {
				return err
			}
		}
		var text string
		var keys []identity.Key
		if c.Flags().Changed("key") {
			var err error
			if text, keys, err = in.readKeys(*path); err != nil {
				return err
			}
		}
		if in.caller == nil {
			return in.forward(in.args, text)
		}
		return run(args, keys)
	})
}

func (in *invocation) readKeys(path string) (text string, keys []identity.Key, err error) {
	switch {
	case path == "-" || in.caller != nil && in.caller.OnHost():
		path = "standard input"
		text, err = textfile.ReadAll(in.stdin)
	case in.overSSH():
		return "", nil, fmt.Errorf("%w, or use `--key -` and send the key on standard input", onlyOnHost("--key FILE"))
	default:
		text, err = textfile.Read(path)
	}
	if err != nil {
		return "", nil, err
	}
	keys, err = identity.ParseUsableKeys(text)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, keys, nil
}

func (in *invocation) keyCommand() *cobra.Command {
	add := &cobra.Command{
		Use: "add NAME --key FILE", Short: "Give a user another key, or new options for one", Args: exactly(1),
		Example: `  berth user key add ada --key laptop.pub
  ssh shop@berth berth user key add ada --key - < laptop.pub`,
	}
	add.RunE = in.withKeys(add, func(args []string, keys []identity.Key) error {
		return in.caller.AddKeys(args[0], keys)
	})
	_ = add.MarkFlagRequired("key")

	remove := &cobra.Command{
		Use: "remove NAME {FINGERPRINT | --key FILE}", Short: "Take a key away, and end the connections that use it",
		Example: `  berth user key remove ada --key laptop.pub
  berth user key remove ada SHA256:...    as "berth user list" shows it`,
		Args: func(c *cobra.Command, args []string) error {
			if c.Flags().Changed("key") {
				return exactly(1)(c, args)
			}
			return exactly(2)(c, args)
		},
	}
	remove.RunE = in.withKeys(remove, func(args []string, keys []identity.Key) error {
		fingerprints := args[1:]
		for _, key := range keys {
			fingerprints = append(fingerprints, key.Fingerprint())
		}
		return in.caller.RemoveKeys(args[0], fingerprints)
	})
	return group("key", "Add and remove a user's keys", add.Example, add, remove)
}
