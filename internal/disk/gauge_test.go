package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAGaugeWalksOnlyWhatMayHaveChanged(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		var gauge Gauge
		files := 0
		expect := func(when string, changing bool, want int64) {
			t.Helper()
			files++
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(files)), make([]byte, 1<<20), 0o600); err != nil {
				t.Fatal(err)
			}
			if got := gauge.Size(dir, changing) >> 20; got != want {
				t.Errorf("%s: %d MiB, want %d", when, got, want)
			}
		}
		expect("at first", true, 1)
		expect("straight after", true, 1)
		time.Sleep(2 * minAge)
		expect("later", true, 3)
		expect("once it is out of use", false, 4)
		time.Sleep(time.Hour)
		expect("while it stays so", false, 4)
		gauge.Changes(dir)
		expect("after a use that nobody asked during", false, 6)
	})
}

// BenchmarkGauge is the disk's part in one list of 1,000 running workspaces.
func BenchmarkGauge(b *testing.B) {
	var gauge Gauge
	dirs := make([]string, 1000)
	for i := range dirs {
		dirs[i] = b.TempDir()
	}
	for b.Loop() {
		for _, dir := range dirs {
			gauge.Size(dir, true)
		}
	}
}
