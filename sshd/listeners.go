package sshd

import (
	"sync"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/sshd/internal/payload"
)

// listeners are one connection's, so no connection can cancel another's.
type listeners struct {
	mu           sync.Mutex
	remote       map[payload.Endpoint]backend.Listener // by the port that was bound
	releaseAgent func()
	closed       bool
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

// putAgent fails once the connection has ended.
func (l *listeners) putAgent(release func()) (replaced func(), ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, false
	}
	replaced, l.releaseAgent = l.releaseAgent, release
	return replaced, true
}

func (l *listeners) closeAll() {
	remote, releaseAgent := l.takeAll()
	for _, listener := range remote {
		listener.Close()
	}
	if releaseAgent != nil {
		releaseAgent()
	}
}

func (l *listeners) takeAll() (remote map[payload.Endpoint]backend.Listener, releaseAgent func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	remote, releaseAgent = l.remote, l.releaseAgent
	l.remote, l.releaseAgent, l.closed = nil, nil, true
	return remote, releaseAgent
}
