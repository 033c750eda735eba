package control

import "github.com/spf13/cobra"

func (in *invocation) webCommands() []*cobra.Command { return nil }
