package approval

import (
	"crypto/sha256"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/policy"
)

const (
	// maxPasses bounds what a long session gathers. Losing one costs a second question.
	maxPasses = 256
	maxSeen   = 64
)

// Pass lets one argument list that an approver saw through the gate, once.
type Pass struct {
	Args []string `json:"args"`
	// Holder is the approved process, within which alone it counts. It is empty for a whole session.
	Holder string `json:"holder,omitempty"`
}

// Passes are those of one session. The zero value has none. It is safe for concurrent use.
type Passes struct {
	mu     sync.Mutex
	passes []Pass
}

// Add gives a holder passes for the lists that an approver saw.
func (p *Passes) Add(holder string, seen ...[]string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, args := range seen {
		p.passes = append(p.passes, Pass{args, holder})
	}
	p.passes = p.passes[max(0, len(p.passes)-maxPasses):]
}

// Use takes a pass for args, if the session or one of the starters has any.
func (p *Passes) Use(args []string, starters iter.Seq[backend.Starter]) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.passes, func(pass Pass) bool {
		if !policy.Covers(pass.Args, args) {
			return false
		}
		for s := range starters {
			if s.ID == pass.Holder {
				return true
			}
		}
		return pass.Holder == ""
	})
	if i >= 0 {
		p.passes = slices.Delete(p.passes, i, i+1)
	}
	return i >= 0
}

// Unused lists the passes that are left.
func (p *Passes) Unused() []Pass {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.passes)
}

// Attempts remembers the latest execs of a session. One start of a program is
// often several of them, by one process: it tries each directory of PATH, or a
// version manager's shim hands over to the real program.
// The zero value is empty. It is safe for concurrent use.
type Attempts struct {
	mu   sync.Mutex
	seen [][sha256.Size]byte
}

func attempt(caller string, args []string) [sha256.Size]byte {
	return sha256.Sum256([]byte(caller + "\x00" + strings.TrimPrefix(path.Base(args[0]), "-") + "\x00" + strings.Join(args[1:], "\x00")))
}

// Has reports whether Add was called for the same process, program and arguments.
func (a *Attempts) Has(caller string, args []string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	// A script comes again behind its interpreter and that one's options.
	const mostBefore = 4
	for i := range min(len(args), mostBefore) {
		if slices.Contains(a.seen, attempt(caller, args[i:])) {
			return true
		}
	}
	return false
}

// Add notes an attempt.
func (a *Attempts) Add(caller string, args []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen = append(a.seen[max(0, len(a.seen)-maxSeen+1):], attempt(caller, args))
}
