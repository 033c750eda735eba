package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binary is the berth under test.
var binary = os.Getenv("BERTH_TEST_BINARY")

func TestMain(m *testing.M) { os.Exit(runTests(m)) }

func runTests(m *testing.M) int {
	if os.Geteuid() != 0 {
		fmt.Println("these tests start containers, which needs root; run `make test`")
		if os.Getenv("CI") != "" {
			return 1
		}
		return 0
	}
	if binary == "" {
		dir, err := os.MkdirTemp("", "berth-build")
		if err != nil {
			fmt.Println(err)
			return 1
		}
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "berth")
		if out, err := exec.Command("go", "build", "-o", binary, "../../cmd/berth").CombinedOutput(); err != nil {
			fmt.Printf("build: %v\n%s", err, out)
			return 1
		}
	}
	return m.Run()
}
