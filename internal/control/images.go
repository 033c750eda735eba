package control

import "github.com/spf13/cobra"

func (in *invocation) imageCommands() []*cobra.Command { return nil }
