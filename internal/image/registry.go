package image

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

const connectTimeout = 15 * time.Second

func openRegistry(ctx context.Context, ref name.Reference) (source, error) {
	// The C library's resolver does not work in a static binary.
	dialer := &net.Dialer{Timeout: connectTimeout, Resolver: &net.Resolver{PreferGo: true}}
	client := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, TLSHandshakeTimeout: connectTimeout, DisableKeepAlives: true}
	img, err := remote.Image(ref, remote.WithContext(ctx), remote.WithPlatform(platform()), remote.WithUserAgent("berth"),
		remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(encrypted{client}))
	if refusal := new(transport.Error); errors.As(err, &refusal) {
		switch registry := ref.Context().RegistryStr(); refusal.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return source{}, fmt.Errorf("%s refused access; check the name, and the credentials in the daemon's ~/.docker/config.json", registry)
		case http.StatusNotFound:
			return source{}, fmt.Errorf("%s has no such image; check the name and the tag", registry)
		}
	}
	if err != nil {
		return source{}, err
	}
	return manifested(img) // remote has compared the manifest with a digest in the reference
}

// encrypted keeps the library from falling back to plain HTTP, with the credentials, on a private network.
type encrypted struct{ http.RoundTripper }

func (e encrypted) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	address, _ := netip.ParseAddr(host)
	if request.URL.Scheme != "https" && !address.IsLoopback() && !strings.HasSuffix("."+host, ".localhost") {
		return nil, errors.New("a registry that is not on loopback must use HTTPS")
	}
	return e.RoundTripper.RoundTrip(request)
}
