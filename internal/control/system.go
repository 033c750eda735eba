package control

import "github.com/spf13/cobra"

func (in *invocation) systemCommands() []*cobra.Command { return nil }
