package sshd

import (
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

// listeners are one connection's, so no connection can cancel another's.
type listeners struct {
	// agentOpening makes the sessions that ask for the agent's socket at once share one.
	agentOpening singleflight.Group

	mu     sync.Mutex
	remote map[payload.Endpoint]backend.Listener // by the port that was bound
	agent  backend.Listener
	closed bool
}

func (l *listeners) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.remote)
}

func (l *listeners) has(bound payload.Endpoint, listener backend.Listener) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.remote[bound] == listener
}

// put fails once the connection has ended.
func (l *listeners) put(bound payload.Endpoint, listener backend.Listener) (replaced backend.Listener, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, false
	}
	if l.remote == nil {
		l.remote = map[payload.Endpoint]backend.Listener{}
	}
	replaced, l.remote[bound] = l.remote[bound], listener
	return replaced, true
}

func (l *listeners) take(bound payload.Endpoint) backend.Listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	listener := l.remote[bound]
	delete(l.remote, bound)
	return listener
}

func (l *listeners) cancel(bound payload.Endpoint) bool {
	listener := l.take(bound)
	if listener != nil {
		listener.Close()
	}
	return listener != nil
}

func (l *listeners) hasAgent() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.agent == nil {
		return false
	}
	select {
	case <-l.agent.Done(): // the workspace has stopped since
		return false
	default:
		return true
	}
}

// putAgent fails once the connection has ended.
func (l *listeners) putAgent(listener backend.Listener) (ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.agent = listener
	}
	return !l.closed
}

func (l *listeners) closeAll() {
	for _, listener := range l.takeAll() {
		listener.Close()
	}
}

func (l *listeners) takeAll() []backend.Listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := slices.Collect(maps.Values(l.remote))
	if l.agent != nil {
		all = append(all, l.agent)
	}
	l.remote, l.agent, l.closed = nil, nil, true
	return all
}
