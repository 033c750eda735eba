// Manual writes berth's man pages into a directory. It is a program of its own, so that berth need not carry its libraries.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/berth-ssh/berth/internal/control"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: manual VERSION DIR")
	}
	root := control.Commands{Version: os.Args[1]}.Tree()
	root.DisableAutoGenTag = true
	asMarkdown(root)
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "berth " + os.Args[1], Manual: "berth"}, os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

// asMarkdown escapes what the generator would take for emphasis.
func asMarkdown(c *cobra.Command) {
	c.Long = strings.NewReplacer("*", `\*`, "_", `\_`).Replace(c.Long)
	for _, child := range c.Commands() {
		asMarkdown(child)
	}
}
