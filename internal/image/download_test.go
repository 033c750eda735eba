package image

import (
	"bytes"
	"crypto/rand"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// flaky is a registry with one image, whose second layer is large and is served by fault.
type flaky struct {
	ref    Reference
	text   string
	size   int64
	sent   atomic.Int64
	asked  atomic.Int64
	ranges atomic.Bool
	others atomic.Int64
	// fault says how many bytes a request gets, and what comes then. A negative number is an HTTP status.
	fault func(request int64) (bytes int64, silent bool)
}

func newFlaky(t *testing.T, fault func(request int64) (bytes int64, silent bool)) (*flaky, *Store) {
	random := make([]byte, 1<<20)
	_, _ = rand.Read(random)
	r := &flaky{text: string(random), fault: fault}
	r.ranges.Store(true)
	img := imageOf(t, []entry{file("small", "one")}, []entry{file("large", r.text)})
	layers, err := img.Layers()
	must(t, err)
	small, _ := layers[0].Digest()
	large, _ := layers[1].Digest()
	stream, err := layers[1].Compressed()
	must(t, err)
	blob, err := io.ReadAll(stream)
	must(t, err)
	r.size = int64(len(blob))
	rest := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, large.Hex) {
			r.serve(w, request, blob)
			return
		}
		if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, small.Hex) {
			r.others.Add(1)
		}
		rest.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.ref = parse(t, server.Listener.Addr().String()+"/flaky:1")
	must(t, remote.Write(r.ref.remote, img))
	s := newStore(t)
	s.limits.pause, s.limits.silence = time.Microsecond, time.Second
	return r, s
}

func (r *flaky) serve(w http.ResponseWriter, request *http.Request, blob []byte) {
	allowed, silent := r.fault(r.asked.Add(1))
	if allowed == -http.StatusFound {
		http.Redirect(w, request, "http://127.0.0.2:1/", http.StatusFound)
		return
	} else if allowed < 0 {
		w.WriteHeader(int(-allowed))
		return
	}
	if !r.ranges.Load() {
		request.Header.Del("Range")
	}
	whole := httptest.NewRecorder()
	http.ServeContent(whole, request, "", time.Time{}, bytes.NewReader(blob))
	for name, values := range whole.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(whole.Code)
	part := whole.Body.Next(int(allowed))
	r.sent.Add(int64(len(part)))
	_, _ = w.Write(part)
	w.(http.Flusher).Flush()
	if silent {
		<-request.Context().Done()
	}
}

func (r *flaky) isPulled(t *testing.T, s *Store) {
	t.Helper()
	holds(t, pulled(t, s, r.ref).Root+"/large", r.text)
	if left, _ := filepath.Glob(s.dir + "/scratch/*"); len(left) > 0 || r.others.Load() != 1 || r.ranges.Load() && r.sent.Load() != r.size {
		t.Errorf("%d of %d bytes were sent, the first layer %d times, and %v is left", r.sent.Load(), r.size, r.others.Load(), left)
	}
}

const whole = 1 << 30

func TestABrokenDownloadGoesOn(t *testing.T) {
	for name, fault := range map[string]func(int64) (int64, bool){
		"cut again and again": func(int64) (int64, bool) { return 50_000, false },
		"silent":              func(n int64) (int64, bool) { return min(n, 2) * 400_000, n == 1 },
		"busy":                func(n int64) (int64, bool) { return []int64{1000, -503, -429, 0, whole}[n-1], false },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, s := newFlaky(t, fault)
			r.isPulled(t, s)
		})
	}
}

func TestARegistryWithoutRanges(t *testing.T) {
	r, s := newFlaky(t, func(n int64) (int64, bool) { return n * 400_000, false })
	r.ranges.Store(false)
	r.isPulled(t, s)
}

func TestTheNextPullGoesOnWhereOneBroke(t *testing.T) {
	var down atomic.Bool
	r, s := newFlaky(t, func(n int64) (int64, bool) {
		if n > 1 && down.Load() {
			return -http.StatusBadGateway, false
		}
		return 700_000, false
	})
	down.Store(true)
	_, err := s.Pull(t.Context(), r.ref, quiet)
	refuses(t, err, "layer 2 of 2: the download broke off (the registry answered 502")
	down.Store(false)
	r.isPulled(t, s)
}

func TestWhatABrokenPullLeavesIsPruned(t *testing.T) {
	r, s := newFlaky(t, func(int64) (int64, bool) { return -http.StatusBadGateway, false })
	_, err := s.Pull(t.Context(), r.ref, quiet)
	refuses(t, err, "broke off")
	_, err = s.Prune(nil)
	must(t, err)
	isEmpty(t, s)
}

func TestARefusedBlobIsAskedForOnce(t *testing.T) {
	for status, words := range map[int64]string{http.StatusForbidden: "403", http.StatusFound: "not a public address"} {
		r, s := newFlaky(t, func(int64) (int64, bool) { return -status, false })
		pullFails(t, s, r.ref, words)
		if r.asked.Load() != 1 {
			t.Errorf("asked %d times", r.asked.Load())
		}
	}
}
