package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/berth-ssh/berth/internal/approval"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
)

const maxPattern = 4 << 10

// Wait says what to wait for, and what to read afterwards. The zero value waits for the session's end, and reads nothing.
type Wait struct {
	// For is a regular expression to wait for in the output, in which ^ and $ are those of a line.
	For *string
	// Since is the sequence number from which output counts.
	Since int64
	// The wait gives up at Deadline, unless that is zero. With UntilHeld, it also does when a program of the session waits for a person.
	Deadline  time.Time
	UntilHeld bool
	// Whole reads the output, up to MaxRead. Excerpt reads at most that many bytes of plain text, from both its ends.
	Whole   bool
	Excerpt int
}

// After is the Deadline of a wait with a timeout, or with 0 of one that has none.
func After(timeout time.Duration) time.Time {
	if timeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(timeout)
}

// Result is a session after a wait. Its JSON is that of the commands and the API.
type Result struct {
	registry.Status
	// Reading is what Whole or Excerpt has read, or else the match of For. It is nil if there is neither.
	*session.Reading
	// ReadErr is why Whole or Excerpt has read nothing.
	ReadErr error `json:"-"`
	// GaveUp says that what was waited for has not come.
	GaveUp bool `json:"-"`
	// Outcome is set if the wait was for the end.
	Outcome session.Outcome `json:"-"`
	// Held is the ID of a request for which a program of the session waits.
	Held string `json:"-"`
}

// Execute starts a session that needs no client, and for a Captured one goes on to Await. The Result has an ID if something was started.
// con hears of a wait for approval, and may be nil. The end of ctx ends neither the request nor the session.
func (c *Caller) Execute(ctx context.Context, request Request, con *console.Console, wait Wait) (Result, error) {
	if request.Mode == Attended {
		return Result{}, errors.New("an attended session needs Run")
	}
	e, err := c.start(ctx, request, con)
	if err != nil {
		return Result{}, err
	}
	if con != nil {
		con.Say(journalNotice(e))
	}
	h := &Handle{e.Info, e, c}
	if request.Mode != Captured {
		return h.Describe(), nil
	}
	result, err := h.Await(ctx, wait)
	return result, cmp.Or(err, result.ReadErr)
}

// Describe is Await with no wait and no output.
func (h *Handle) Describe() Result {
	result := Result{Status: h.Status()}
	if result.State == "running" {
		result.Held, _ = h.heldRequest()
	}
	return result
}

var errGaveUp = errors.New("the wait is over")

// Await waits and reads. It returns a Result with an error too.
func (h *Handle) Await(ctx context.Context, wait Wait) (Result, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if !wait.Deadline.IsZero() {
		defer time.AfterFunc(time.Until(wait.Deadline), func() { giveUp(errGaveUp) }).Stop()
	}
	if wait.UntilHeld {
		go h.watchForHold(ctx, func() { giveUp(errGaveUp) }) // it ends with ctx
	}

	var outcome session.Outcome
	var match *session.Reading
	var err error
	if wait.For == nil {
		outcome, err = h.entry.Wait(ctx)
	} else {
		match, err = h.match(ctx, *wait.For, wait.Since)
	}
	result := h.Describe()
	result.Outcome, result.Reading, result.GaveUp = outcome, match, errors.Is(err, errGaveUp)
	if result.GaveUp {
		err = nil
	}
	if wait.Whole || wait.Excerpt > 0 {
		result.Reading, result.ReadErr = h.excerpt(wait)
	}
	return result, err
}

func (h *Handle) match(ctx context.Context, pattern string, since int64) (*session.Reading, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("a pattern has at most %d bytes", maxPattern)
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("%w; the syntax is Go's (RE2), so put \\ before a ( [ or * that is meant as text", err)
	}
	match, err := h.reading(func() (session.Reading, error) { return h.entry.Match(ctx, regexp.MustCompile("(?m)"+pattern), since) })
	if err == nil {
		err = h.mayLook()
	}
	if err != nil {
		return nil, err
	}
	return &match, nil
}

func (h *Handle) excerpt(wait Wait) (*session.Reading, error) {
	reading, err := h.Read(session.Query{Since: max(wait.Since, 0), Limit: wait.Excerpt, Excerpt: wait.Excerpt > 0})
	if err != nil {
		return nil, err
	}
	return &reading, nil
}

// heldRequest returns the request for which a program of the session waits, if any. The channel is closed when that may have changed.
func (h *Handle) heldRequest() (id string, changed <-chan struct{}) {
	requests, changed, _ := h.caller.Inbox().List(h.Workspace)
	for _, r := range requests {
		if r.Session == h.ID && r.Kind == approval.Approval {
			return r.ID, changed
		}
	}
	return "", changed
}

func (h *Handle) watchForHold(ctx context.Context, held func()) {
	for {
		id, changed := h.heldRequest()
		if id != "" {
			held()
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
