package disk

import (
	"context"
	"sync"
	"time"
)

const (
	// A tree is measured again after minAge, or after restFactor times as long as its last walk took.
	minAge     = 2 * time.Second
	restFactor = 100
	// Callers together wait for walks at most patience in each patiencePeriod.
	patience       = 100 * time.Millisecond
	patiencePeriod = time.Second
	// walkTimeout bounds one walk of a tree that keeps growing.
	walkTimeout = 5 * time.Minute
)

// Gauge knows the sizes of many trees, for callers who ask often. It walks
// one tree at a time in the background, and only those that may have changed.
type Gauge struct {
	mu      sync.Mutex
	trees   map[string]*reading
	queue   []*reading
	walking bool
	// waitUntil ends the present period's patience.
	waitUntil time.Time
}

type reading struct {
	path string
	size int64
	// final is set if the tree could not change when the walk was asked for.
	final bool
	due   time.Time
	// done is nil unless a walk is queued or under way.
	done chan struct{}
}

// Size returns the last known size of a tree, or 0 before there is one. changing says whether it is in use now.
func (g *Gauge) Size(path string, changing bool) int64 {
	r, done, wait := g.ask(path, changing)
	if done != nil {
		select {
		case <-done:
		case <-time.After(wait):
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return r.size
}

// ask queues a walk if one is due. It returns the tree's reading, the end of its walk if it has one, and how long to wait for that.
func (g *Gauge) ask(path string, changing bool) (r *reading, done <-chan struct{}, wait time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r = g.trees[path]
	if r == nil {
		if g.trees == nil {
			g.trees = map[string]*reading{}
		}
		r = &reading{path: path}
		g.trees[path] = r
	}
	now := time.Now()
	if r.done == nil && !r.final && (!changing || now.After(r.due)) {
		r.done, r.final = make(chan struct{}), !changing
		g.queue = append(g.queue, r)
		if !g.walking {
			g.walking = true
			go g.walk()
		}
	}
	if r.done != nil && now.Sub(g.waitUntil) > patiencePeriod {
		g.waitUntil = now.Add(patience)
	}
	return r, r.done, g.waitUntil.Sub(now)
}

// Changes says that a tree is about to be used again.
func (g *Gauge) Changes(path string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r := g.trees[path]; r != nil {
		r.final = false
	}
}

// Forget drops what is known of a tree.
func (g *Gauge) Forget(path string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.trees, path)
}

func (g *Gauge) walk() {
	for r := g.next(); r != nil; r = g.next() {
		began := time.Now()
		ctx, cancel := context.WithTimeout(context.Background(), walkTimeout)
		size := Measure(ctx, r.path)
		cancel()
		g.finish(r, size, time.Since(began))
	}
}

// next takes a reading from the queue. If there is none, the walking is over.
func (g *Gauge) next() *reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.queue) == 0 {
		g.walking = false
		return nil
	}
	r := g.queue[0]
	g.queue = g.queue[1:]
	return r
}

func (g *Gauge) finish(r *reading, size int64, took time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(r.done)
	r.size, r.done, r.due = size, nil, time.Now().Add(max(minAge, restFactor*took))
}
