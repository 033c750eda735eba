package terminal

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var benchSize = Size{50, 200}

func lines(format string) []byte {
	var p []byte
	for i := 0; len(p) < 4<<20; i++ {
		p = fmt.Appendf(p, format, i, strings.Repeat("some text ", i%12))
	}
	return p
}

const (
	plainLine    = "%d %s\r\n"
	colouredLine = "\x1b[35m\x1b[Kfile.go\x1b[m\x1b[K:\x1b[32m%d\x1b[m: %s\x1b[01;31mmatch\x1b[m\r\n"
)

// BenchmarkAppend uses pieces of the size that a PTY gives.
func BenchmarkAppend(b *testing.B) {
	for _, c := range []struct {
		name   string
		size   Size
		output []byte
	}{
		{"task", Size{}, lines(plainLine)},
		{"plain", benchSize, lines(plainLine)},
		{"coloured", benchSize, lines(colouredLine)},
		{"one-line", benchSize, lines("%d %s")},
		{"full-screen", benchSize, lines("\x1b[20;5H\x1b[1;34m%d\x1b[m %s\x1b[K")},
		{"pictures", benchSize, bytes.Repeat(picture(), 10)},
		{"hostile", Size{300, 1000}, bytes.Repeat([]byte("\x1b[41m\x1b[2J\x1b[999Gx\x1b[99L\x1b[42m\r\x1b[P"), 50_000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			l := newLog(b, 1<<20, c.size)
			b.SetBytes(int64(len(c.output)))
			b.ReportAllocs()
			for b.Loop() {
				for p := range slices.Chunk(c.output, 4096) {
					l.Append(p)
				}
			}
		})
	}
}

func BenchmarkKeystroke(b *testing.B) {
	l := newLog(b, 1<<20, benchSize)
	in, key, p := newIntake(b, l), strings.NewReader(""), make([]byte, 32<<10)
	b.ReportAllocs()
	for at := int64(0); b.Loop(); at++ {
		key.Reset("x")
		must(in.Fill(key))
		l.Read(p, at)
	}
}

func BenchmarkReplay(b *testing.B) {
	l := newLog(b, 1<<20, benchSize, string(lines(colouredLine)))
	for b.Loop() {
		l.Replay()
	}
}

func BenchmarkScreen(b *testing.B) {
	l := newLog(b, 1<<20, benchSize, string(lines(colouredLine)))
	for b.Loop() {
		l.Screen()
	}
}

// BenchmarkIdleMemory reports what a terminal that has been busy costs beyond
// its scrollback, in heap and in both files.
func BenchmarkIdleMemory(b *testing.B) {
	const terminals, scrollback = 16, 1 << 20
	heap := func() int64 {
		runtime.GC()
		runtime.GC() // the second empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, output := range map[string][]byte{"text": lines(colouredLine), "picture": bytes.Repeat(picture(), 5)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				used, secrets := -heap(), testSecrets()
				var intakes []*Intake
				for range terminals {
					in := must(NewIntake(must(NewLog(memoryFile(), scrollback, benchSize)), secrets))
					for r := bytes.NewReader(output); r.Len() > 0; {
						must(in.Fill(r))
					}
					used += allocated(in.file) + allocated(in.log.file) - scrollback
					intakes = append(intakes, in)
				}
				b.ReportMetric(float64(used+heap())/terminals/1024, "KiB/terminal")
				for _, in := range intakes {
					in.Close()
					in.log.Close()
				}
			}
		})
	}
}
