package e2e

import (
	"cmp"
	"os"
	"testing"
)

// binary is the berth under test.
var binary = os.Getenv("BERTH_TEST_BINARY")

// plainBinary is the same without the race detector, for the few tests that are slow with it and find no race that others miss.
var plainBinary = cmp.Or(os.Getenv("BERTH_TEST_PLAIN"), binary)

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
