package remote

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/intercept"
	"github.com/berth-ssh/berth/internal/link"
)

// brokerHandlers answer with this workspace's broker, whatever the pod says. So it can get at no other workspace's credentials.
func (c *container) brokerHandlers() []link.Handler {
	return []link.Handler{
		brokered(c, authority, func(_ context.Context, b intercept.Broker, _ none) ([]byte, error) {
			a, err := b.Authority()
			if err != nil {
				return nil, err
			}
			return a.Seed()
		}),
		brokered(c, find, func(_ context.Context, b intercept.Broker, placeholder string) (terms, error) {
			return termsOf(b.Find(placeholder)), nil
		}),
		brokered(c, ask, func(ctx context.Context, b intercept.Broker, a asking) (none, error) {
			return none{}, b.Ask(ctx, c.own(a.Use), a.Question)
		}),
		brokered(c, refused, func(ctx context.Context, b intercept.Broker, a asking) (none, error) {
			b.Refused(ctx, c.own(a.Use), fmt.Sprintf("%.20s", a.Reason))
			return none{}, nil
		}),
		brokered(c, tell, func(_ context.Context, b intercept.Broker, line of[string]) (none, error) {
			if c.process(line.ID) != nil {
				b.Tell(line.ID, line.Value)
			}
			return none{}, nil
		}),
		brokered(c, expect, func(ctx context.Context, b intercept.Broker, to hostPort) ([]string, error) {
			b.Expect(ctx, to.Host, to.Port)
			return b.Mask().Source().Masked, nil
		}),
		brokered(c, use, c.lend),
	}
}

// brokered waits for the broker, which a container that has just been adopted is about to get.
func brokered[Q, A any](c *container, m link.Method[Q, A], f func(context.Context, intercept.Broker, Q) (A, error)) link.Handler {
	return m.Handle(func(ctx context.Context, q Q) (a A, err error) {
		select {
		case <-c.networked:
			return f(ctx, c.presentBroker(), q)
		case <-ctx.Done():
			return a, context.Cause(ctx)
		}
	})
}

// own keeps a pod from laying a request to a session elsewhere, or from filling the trail with a long name.
func (c *container) own(u intercept.Use) intercept.Use {
	if c.process(u.Session) == nil {
		u.Session = ""
	}
	u.Host = fmt.Sprintf("%.300s", u.Host)
	return u
}

// lend gives the pod a value for one request, and lasts as long as that. The pod hears of each change to the credential,
// and judges the request anew. Nothing here waits for it, since a revocation must not.
func (c *container) lend(ctx context.Context, b intercept.Broker, u intercept.Use) (none, error) {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	var latest atomic.Pointer[credential.Credential]
	amendments := make(chan struct{}, 1)
	value, end, err := b.Begin(ctx, c.own(u), func(now *credential.Credential) bool {
		if before := latest.Swap(now); before != nil && before != now {
			select {
			case amendments <- struct{}{}:
			default:
			}
		}
		return now != nil
	}, cut)
	if err != nil {
		return none{}, err
	}
	defer end()
	granted.Notify(ctx, c.peer, grant{termsOf(latest.Load()), value, b.Mask().Source().Masked})
	for {
		select {
		case <-amendments:
			_, _ = amended.Call(ctx, c.peer, termsOf(latest.Load())) // fails only once the request has ended
		case <-ctx.Done():
			return none{}, intercept.ErrChanged
		}
	}
}
