package auditor

import "sync"

// Once keeps something that happens often to one record for each key. The zero value is ready for concurrent use.
type Once struct {
	mu       sync.Mutex
	attempts map[string]*attempt
}

type attempt struct {
	done chan struct{}
	err  error
}

// Do calls record, unless an earlier call with this key has succeeded. If one is under way, Do returns its result.
func (o *Once) Do(key string, record func() error) error {
	a, first := o.join(key)
	if first {
		o.finish(key, a, record())
	}
	<-a.done
	return a.err
}

func (o *Once) join(key string) (a *attempt, first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if a := o.attempts[key]; a != nil {
		return a, false
	}
	if o.attempts == nil {
		o.attempts = map[string]*attempt{}
	}
	a = &attempt{done: make(chan struct{})}
	o.attempts[key] = a
	return a, true
}

func (o *Once) finish(key string, a *attempt, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		delete(o.attempts, key)
	}
	a.err = err
	close(a.done)
}

// Keys lists those that have their record.
func (o *Once) Keys() (keys []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, a := range o.attempts {
		select {
		case <-a.done:
			keys = append(keys, key)
		default:
		}
	}
	return keys
}
