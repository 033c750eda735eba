package intercept

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/berth-ssh/berth/internal/redact"
)

const value = "sk-0123456789abcdefghijklmnopqrs"

var (
	mask  = sync.OnceValue(func() *redact.Set { return redact.Masking([]string{value}) })
	stars = strings.Repeat("*", len(value))
)

// passed is what the client gets of pieces that come with a pause between them.
func passed(t *testing.T, pause time.Duration, pieces ...string) string {
	var out strings.Builder
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		go func() {
			defer w.Close()
			for _, piece := range pieces {
				_, _ = io.WriteString(w, piece)
				time.Sleep(pause)
			}
		}()
		if err := copyMasked(&out, r, mask); err != nil {
			t.Error(err)
		}
	})
	return out.String()
}

func TestAValueIsMaskedWhereverItIsCut(t *testing.T) {
	for cut := range len(value) {
		if got := passed(t, quiet/2, "a"+value[:cut], value[cut:]+"b"); got != "a"+stars+"b" {
			t.Errorf("cut at %d: %q", cut, got)
		}
		shown := cut
		if 2*cut >= len(value) {
			shown = 0
		}
		if got := passed(t, time.Hour, "a"+value[:cut], value[cut:]+"b"); got != "a"+value[:shown]+stars[shown:]+"b" {
			t.Errorf("with a pause at %d: %q", cut, got)
		}
	}
	if got := passed(t, time.Hour, strings.Split(value, "")...); got != value[:15]+stars[15:] {
		t.Errorf("a byte at a time: %q", got)
	}
}

func TestOtherTextPassesUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		var pieces []string
		for range 8 {
			pieces = append(pieces, value[:random.IntN(len(value))]+"s!"[:random.IntN(3)])
		}
		want := strings.ReplaceAll(strings.Join(pieces, ""), value, stars)
		if got := passed(t, time.Duration(random.IntN(2))*time.Second, pieces...); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestBasicAuthenticationIsMaskedForAnyUser(t *testing.T) {
	for _, user := range []string{"", "a", "ab", "x-access-token"} {
		got := passed(t, 0, base64.StdEncoding.EncodeToString([]byte(user+":"+value)))
		if strings.Count(got, "*") < len(value)*4/3-1 {
			t.Errorf("%q: %s", user, got)
		}
	}
}

func TestABrokenStreamLetsNothingGo(t *testing.T) {
	var out strings.Builder
	err := copyMasked(&out, io.MultiReader(strings.NewReader("a"+value[:30]), iotest.ErrReader(io.ErrUnexpectedEOF)), mask)
	if !errors.Is(err, io.ErrUnexpectedEOF) || out.String() != "a" {
		t.Errorf("%q, %v", out.String(), err)
	}
}

func TestMemoryDoesNotGrowWithABody(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if err := copyMasked(io.Discard, io.LimitReader(rand.NewChaCha8([32]byte{}), 32<<20), mask); err != nil {
		t.Fatal(err)
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 2<<20 {
		t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
	}
}

func frame(first byte, payload string) string {
	return string(frameHead(first, len(payload))) + payload
}

func TestFramesKeepTheirMessages(t *testing.T) {
	const text, ping = 0x01, 0x89
	long := strings.Repeat("x", maxFrame-10)
	for sent, want := range map[string]string{
		frame(finalFrame|text, value[:31]):                                               frame(finalFrame|text, value[:31]),
		frame(text, "a"+value[:20]) + frame(ping, value) + frame(finalFrame, value[20:]): frame(text, "a") + frame(ping, stars) + frame(finalFrame, stars),
		frame(finalFrame|text, long+value):                                               frame(text, long) + frame(finalFrame, stars),
		frame(finalFrame|text|0x40, "compressed"):                                        "",
	} {
		var got bytes.Buffer
		if _ = copyFrames(&got, bufio.NewReader(strings.NewReader(sent)), mask); got.String() != want {
			t.Errorf("%.60q became %.60q", sent, got.String())
		}
	}
}
