package e2e

import (
	"os"
	"testing"
)

// binary is the berth under test.
var binary = os.Getenv("BERTH_TEST_BINARY")

// needBinary skips a test that cannot run here. CI must skip none for lack of root.
func needBinary(t testing.TB) {
	t.Helper()
	skipIfLocalOnly(t)
	const needsRoot = "this test starts containers, which needs root; run `make test`"
	switch {
	case binary == "":
		t.Skip("BERTH_TEST_BINARY names no berth to test; run `make test`")
	case os.Geteuid() == 0:
	case os.Getenv("CI") != "":
		t.Fatal(needsRoot)
	default:
		t.Skip(needsRoot)
	}
}
