package trail

import (
	"crypto/sha256"
	"fmt"
	"os"
	"syscall"
)

// State returns a text that changes whenever a file of the trail does, whoever has written it. It reads none of them.
func State(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	sum := sha256.New()
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // or else it has just been pruned
			fmt.Fprintln(sum, entry.Name(), info.Size(), info.Sys().(*syscall.Stat_t).Ctim)
		}
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil)), err
}
