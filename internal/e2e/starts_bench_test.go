package e2e

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkStart times the first command of a stopped workspace, without SSH: by network
// profile, and on an image that no other workspace, or a hundred, are running on.
func BenchmarkStart(b *testing.B) {
	newInternet(b)
	tree := smallTree(b, "one")
	alone := serve(b, "[workspaces.open]\nnetwork = \"public\"\n"+onImage("image", "dir:"+tree))
	crowded := serve(b, onImage("*", "dir:"+tree))
	for i := range 100 {
		crowded.berth("run", "--workspace", fmt.Sprint("w", i), "--", "true").ok()
	}
	cases := []struct {
		*server
		workspace string
		times     []time.Duration
	}{{server: alone, workspace: "none"}, {server: alone, workspace: "open"}, {server: alone, workspace: "image"}, {server: crowded, workspace: "image-101st"}}
	for b.Loop() {
		for round := range 25 * len(cases) {
			c := &cases[round%len(cases)]
			start := time.Now()
			c.berth("run", "--workspace", c.workspace, "--", "true").ok()
			c.times = append(c.times, time.Since(start))
			c.berth("workspace", "stop", c.workspace).ok()
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, c := range cases {
		b.ReportMetric(median(c.times).Seconds()*1000, c.workspace+"-ms")
	}
	equal(b, "trees", len(crowded.stored()), 1)
}
