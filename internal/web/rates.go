package web

import (
	"maps"
	"net/http"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"
)

const (
	// burstSeconds is how much of its rate a client may use at once.
	burstSeconds = 4
	// strangerRate is per address, for requests without a valid token or link.
	strangerRate = 5
	// maxStrangers bounds the addresses that are told apart. The rest share one allowance.
	maxStrangers = 4096
)

// rates keeps an allowance for each token, and for each address that fails to show one.
type rates struct {
	mu                sync.Mutex
	tokens, strangers allowances
}

type allowances map[string]*rate.Limiter

func (a allowances) take(key string, perSecond int) bool {
	limiter := a[key]
	if limiter == nil || limiter.Limit() != rate.Limit(perSecond) {
		// A full allowance is as good as none.
		maps.DeleteFunc(a, func(_ string, l *rate.Limiter) bool { return l.Tokens() >= float64(l.Burst()) })
		limiter = rate.NewLimiter(rate.Limit(perSecond), perSecond*burstSeconds)
		a[key] = limiter
	}
	return limiter.Allow()
}

func (r *rates) ofToken(id string, perSecond int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tokens == nil {
		r.tokens = allowances{}
	}
	if !r.tokens.take(id, perSecond) {
		return failuref(http.StatusTooManyRequests, "over %d requests a second (web.requests_per_second); slow down", perSecond)
	}
	return nil
}

// turnAway returns a stranger's refusal, which becomes another if they keep coming. No valid token is ever held up by it.
func (r *rates) turnAway(remote string, why error) error {
	if peer, err := netip.ParseAddrPort(remote); err == nil {
		remote = peer.Addr().String()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.strangers == nil {
		r.strangers = allowances{}
	}
	if len(r.strangers) >= maxStrangers && r.strangers[remote] == nil {
		remote = ""
	}
	if !r.strangers.take(remote, strangerRate) {
		return failuref(http.StatusTooManyRequests, "too many requests without a valid token; slow down")
	}
	return failuref(http.StatusUnauthorized, "%v", why)
}
