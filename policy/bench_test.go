package policy_test

import (
	"slices"
	"testing"
	"time"

	"github.com/berth-ssh/berth/policy"
)

func BenchmarkCheck(b *testing.B) {
	guarded, samples := named(b, "guarded"), jsonSamples(b)
	guarded.Check("") // the rules are loaded once, and measured on their own
	var times []time.Duration
	b.ReportAllocs()
	for b.Loop() {
		start := time.Now()
		guarded.Check(samples[len(times)%len(samples)].Command)
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2]), "median-ns")
	b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
}

func BenchmarkBigTexts(b *testing.B) {
	guarded := named(b, "guarded")
	for _, big := range bigTexts() {
		b.Run(big.name, func(b *testing.B) {
			for b.Loop() {
				guarded.Check(big.text)
			}
		})
	}
}

func BenchmarkIndirect(b *testing.B) {
	guarded := named(b, "guarded")
	guarded.Check("")
	var steps [][]string
	for _, step := range buildSteps() {
		steps = append(steps, argv(step))
	}
	for _, bench := range []struct {
		name  string
		lists [][]string
	}{
		{"compiler", steps[:1]},
		{"recipe", [][]string{argv("/bin/sh -c :: gcc -c a.c >/dev/null 2>&1 && mv a.o b.o || exit 1")}},
		{"build steps", steps},
		{"longest link", [][]string{longList("ld -o a")}},
		{"longest removal", [][]string{longList("rm -rf")}},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				guarded.Judge(policy.Request{Args: bench.lists[i%len(bench.lists)], Indirect: true})
			}
		})
	}
}
