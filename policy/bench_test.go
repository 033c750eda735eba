package policy_test

import (
	"slices"
	"testing"
	"time"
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
