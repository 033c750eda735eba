package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

const (
	connectTimeout = 15 * time.Second
	maxRedirects   = 10
)

func openRegistry(ctx context.Context, ref name.Reference, limits limits) (source, error) {
	// The C library's resolver does not work in a static binary.
	dialer := &net.Dialer{Timeout: connectTimeout, Resolver: &net.Resolver{PreferGo: true}}
	client := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, TLSHandshakeTimeout: connectTimeout, DisableKeepAlives: true}
	img, err := remote.Image(ref, remote.WithContext(ctx), remote.WithPlatform(platform()), remote.WithUserAgent("berth"),
		remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(encrypted{client}))
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch registry := ref.Context().RegistryStr(); answer.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return source{}, fmt.Errorf("%s refused access; check the name, and the credentials in the daemon's ~/.docker/config.json", registry)
		case http.StatusNotFound:
			return source{}, fmt.Errorf("%s has no such image; check the name and the tag", registry)
		}
	}
	if err != nil {
		return source{}, err
	}
	repository := ref.Context()
	signIn := sync.OnceValues(func() (http.RoundTripper, error) {
		credentials, err := authn.Resolve(ctx, authn.DefaultKeychain, repository)
		if err != nil {
			return nil, err
		}
		base := transport.NewUserAgent(encrypted{client}, "berth")
		return transport.NewWithContext(ctx, repository.Registry, credentials, base, []string{repository.Scope(transport.PullScope)})
	})
	// remote has compared the manifest with a digest in the reference. It cannot resume a blob, so download fetches those.
	return manifested(img, func(blob v1.Descriptor, downloads string) (io.ReadCloser, error) {
		signedIn, err := signIn()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errBroken, err)
		}
		kept, err := os.OpenFile(filepath.Join(downloads, blob.Digest.Hex), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		url := fmt.Sprintf("%s://%s/v2/%s/blobs/%s", repository.Scheme(), repository.RegistryStr(), repository.RepositoryStr(), blob.Digest)
		blobs := &http.Client{Transport: signedIn, CheckRedirect: checkRedirect}
		return &download{ctx: ctx, limits: limits, client: blobs, url: url, size: max(blob.Size, 0), kept: kept}, nil
	})
}

// checkRedirect keeps a registry from sending the daemon to an address of the host's own network, as remote does.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	address, _ := netip.ParseAddr(next.URL.Hostname())
	near := address.IsPrivate() || address.IsValid() && !address.IsGlobalUnicast()
	switch {
	case len(earlier) >= maxRedirects:
		return refusal("the registry redirects without end")
	case near && next.URL.Hostname() != earlier[0].URL.Hostname():
		return refusal("the registry redirects to " + address.String() + ", which is not a public address")
	}
	return nil
}

// encrypted keeps the library from falling back to plain HTTP, with the credentials, on a private network.
type encrypted struct{ http.RoundTripper }

func (e encrypted) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	address, _ := netip.ParseAddr(host)
	if request.URL.Scheme != "https" && !address.IsLoopback() && !strings.HasSuffix("."+host, ".localhost") {
		return nil, refusal("a registry that is not on loopback must use HTTPS")
	}
	return e.RoundTripper.RoundTrip(request)
}
