package image

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// slowRegistry holds back its one image's layer until open is closed.
type slowRegistry struct {
	ref      Reference
	asked    chan struct{}
	open     chan struct{}
	requests atomic.Int32
}

func newSlowRegistry(t *testing.T) *slowRegistry {
	r := &slowRegistry{asked: make(chan struct{}, 8), open: make(chan struct{})}
	img := imageOf(t, []entry{file("a", "1")})
	manifest, err := img.Manifest()
	must(t, err)
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, manifest.Layers[0].Digest.Hex) {
			r.requests.Add(1)
			r.asked <- struct{}{}
			select {
			case <-r.open:
			case <-request.Context().Done():
				return
			}
		}
		handler.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.ref = parse(t, server.Listener.Addr().String()+"/dev:1")
	must(t, remote.Write(r.ref.remote, img))
	return r
}

// leaving is the context of a client that leaves once the layer has been asked for.
func (r *slowRegistry) leaving(t *testing.T) context.Context {
	ctx, leave := context.WithCancel(t.Context())
	go func() {
		<-r.asked
		leave()
	}()
	return ctx
}

func TestLoginsShareAPullThatOutlivesThem(t *testing.T) {
	r, s := newSlowRegistry(t), newStore(t)
	if err := s.Ensure(r.leaving(t), r.ref, quiet); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	var opened bool
	must(t, s.Ensure(t.Context(), r.ref, func(Progress) {
		if !opened {
			opened = true
			close(r.open)
		}
	}))
	if pulled(t, s, r.ref); r.requests.Load() != 1 {
		t.Errorf("the layer was fetched %d times", r.requests.Load())
	}
}

func TestAnInterruptedPullLeavesNothing(t *testing.T) {
	r, s := newSlowRegistry(t), newStore(t)
	if _, err := s.Pull(r.leaving(t), r.ref, quiet); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	s.pulling.Wait()
	isEmpty(t, s)

	s.limits.stall = 200 * time.Millisecond
	pullFails(t, s, r.ref, "nothing arrived")

	// What a killed daemon leaves, before and after it has moved the tree into place.
	must(t, os.MkdirAll(s.dir+"/scratch/x/root/bin", 0o700))
	must(t, os.MkdirAll(s.root("sha256:abc")+"/bin", 0o700))
	isEmpty(t, reopen(t, s.dir))
}

func TestAnImageInUseStays(t *testing.T) {
	s := newStore(t)
	var refs []Reference
	for _, text := range []string{"used", "configured", "spare"} {
		refs = append(refs, layoutOf(t, imageOf(t, []entry{file("a", text)})))
		pulled(t, s, refs[len(refs)-1])
	}
	used, err := s.Use("shop", refs[0])
	must(t, err)

	s = reopen(t, s.dir)
	for _, name := range []string{refs[0].String(), used.ID, used.Short()} {
		_, err = s.Remove(name)
		refuses(t, err, "in use by shop")
	}
	if removed, err := s.Prune([]string{refs[1].String()}); err != nil || len(removed) != 1 || removed[0].Name != refs[2].String() {
		t.Errorf("pruned %v, %v", removed, err)
	}
	holds(t, used.Root+"/a", "used")

	s.Release("shop")
	for _, name := range []string{used.Short(), refs[1].String()} {
		_, err = s.Remove(name)
		must(t, err)
	}
	isEmpty(t, s)
	if _, err := s.Use("shop", refs[0]); !errors.Is(err, ErrAbsent) {
		t.Error(err)
	}
}

type unreachable struct{}

func (unreachable) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("passed on")
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for url, words := range map[string]string{
		"http://10.0.0.5:5000/v2/": "must use HTTPS", "http://notlocalhost/": "must use HTTPS", "https://10.0.0.5/": "passed on",
		"http://localhost:5000/": "passed on", "http://[::1]:5000/": "passed on",
	} {
		_, err := encrypted{unreachable{}}.RoundTrip(httptest.NewRequest(http.MethodGet, url, nil)) //nolint:bodyclose // there is none
		refuses(t, err, words)
	}
}

func TestTheBarFitsItsTerminal(t *testing.T) {
	var drawn strings.Builder
	bar := Bar{Terminal: &drawn, Label: "pulling " + strings.Repeat("x", 100), Columns: 50}
	bar.Draw(Progress{1 << 20, 2 << 20})
	bar.Draw(Progress{1 << 20, 2 << 20})
	bar.Clear()
	if want := "\rpulling xxxxxxxxx [========        ]  50% of 2MiB\x1b[K\r\x1b[K"; drawn.String() != want {
		t.Errorf("got %q, want %q", drawn.String(), want)
	}
}

// The choice of what to remove is made under the same lock as the sync of the index, so it stands in for a slow disk.
func TestAStartDoesNotWaitForAChangeOfTheStore(t *testing.T) {
	s, ref := newStore(t), layoutOf(t, imageOf(t, []entry{file("a", "text")}))
	pulled(t, s, ref)
	_, err := s.Use("shop", ref)
	must(t, err)
	_, err = s.remove(func([]Image) ([]Image, error) {
		started := make(chan error, 1)
		go func() {
			s.Release("on-the-host-root")
			err := s.Ensure(t.Context(), ref, quiet)
			_, useErr := s.Use("shop", ref)
			s.List()
			s.Users()
			started <- errors.Join(err, useErr)
		}()
		select {
		case err := <-started:
			return nil, err
		case <-time.After(10 * time.Second):
			return nil, errors.New("the start waits")
		}
	})
	must(t, err)
}
