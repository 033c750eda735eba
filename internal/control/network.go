package control

import "github.com/spf13/cobra"

func (in *invocation) networkCommands() []*cobra.Command { return nil }
