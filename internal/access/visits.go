package access

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth-ssh/berth/audit"
	"github.com/berth-ssh/berth/internal/auditor"
	"github.com/berth-ssh/berth/internal/problem"
)

const (
	// maxVisits is how many requests one preview has under way. A development server's page asks for hundreds of modules at once.
	maxVisits = 1024
	// codeLifetime is time for one redirect.
	codeLifetime = time.Minute
)

// ErrNoPreview is all that is said of one that has ended or never was.
var ErrNoPreview = errors.New("this preview has ended, or never was; ask whoever sent you the link for another")

// Visit is one request to a preview.
type Visit struct {
	Preview
	bearer *Bearer
	ctx    context.Context
	cancel context.CancelFunc
}

// Context ends with the preview, or with the visitor's right to it.
func (v *Visit) Context() context.Context { return v.ctx }

// Close is for the door to call when the request has ended.
func (v *Visit) Close() {
	v.cancel()
	v.bearer.access.visits.remove(v)
}

// visits are the requests under way, and the codes that lead to a pass.
type visits struct {
	codes links

	mu sync.Mutex
	// all are by preview.
	all map[string]*visitors
}

type visitors struct {
	open map[*Visit]bool
	// recorded has the tokens whose first visit is in the trail.
	recorded auditor.Once
}

func (vs *visits) add(v *Visit) (*auditor.Once, error) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.all == nil {
		vs.all = map[string]*visitors{}
	}
	if vs.all[v.ID] == nil {
		vs.all[v.ID] = &visitors{open: map[*Visit]bool{}}
	}
	own := vs.all[v.ID]
	if len(own.open) >= maxVisits {
		return nil, problem.Failed("this preview already has %d requests under way; try again", maxVisits)
	}
	own.open[v] = true
	return &own.recorded, nil
}

func (vs *visits) remove(v *Visit) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if own := vs.all[v.ID]; own != nil {
		delete(own.open, v)
	}
}

// cut ends the visits that are no longer allowed, and forgets the previews that have ended.
func (vs *visits) cut(s *Settings) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	maps.DeleteFunc(vs.all, func(id string, own *visitors) bool {
		for v := range own.open {
			if _, err := v.bearer.mayOpen(id); err != nil {
				v.cancel()
			}
		}
		return len(own.open) == 0 && !slices.ContainsFunc(s.team.Previews, func(p preview) bool { return p.ID == id })
	})
}

// mayOpen returns a preview to someone who could forward to its port, or who was named by a maker or operator who could.
func (b *Bearer) mayOpen(id string) (Preview, error) {
	a := b.access
	user, err := b.User()
	if err != nil || !a.Settings().hasToken(b.Token.ID) {
		return Preview{}, errSignedOut()
	}
	p, ok := a.findPreview(id)
	if !ok {
		return Preview{}, ErrNoPreview
	}
	refusal := b.mayReach(p.Preview)
	if refusal == nil {
		return p.Preview, nil
	}
	if slices.Contains(p.With, user.Name) && a.invitationHolds(p) {
		return p.Preview, nil
	}
	if !user.MayUse(p.Workspace) {
		refusal = problem.Refused("this preview is not for %s; its workspace's maker, or an operator, can add one with --with %[1]s", user.Name)
	}
	return Preview{}, refusal
}

// invitationHolds reports whether whoever added a preview could still give --with.
func (a *Access) invitationHolds(p preview) bool {
	maker, err := a.makerOf(p)
	return err == nil && maker.mayReach(p.Preview) == nil && maker.checkMaker(p.Workspace, "") == nil
}

// Visit admits one request to a preview. The first of each token is recorded. Close it when the request has ended.
func (b *Bearer) Visit(ctx context.Context, id string) (*Visit, error) {
	p, err := b.mayOpen(id)
	if err != nil {
		return nil, err
	}
	v, end := &Visit{Preview: p, bearer: b}, p.Expires
	if b.Token.Expires != nil && b.Token.Expires.Before(end) {
		end = *b.Token.Expires
	}
	v.ctx, v.cancel = context.WithDeadline(ctx, end)
	recorded, err := b.access.visits.add(v)
	if err == nil {
		_, err = b.mayOpen(id) // again, so that a revocation either refuses this visit or finds it
	}
	if err == nil {
		record := b.In(p.Workspace).Record("preview.visit", b.Role)
		record.Preview, record.Port, record.Kind = p.ID, p.Port, b.Token.Kind
		err = recorded.Do(b.Token.ID, func() error { return b.access.auditor.Audit(record, b.Role, "the visit") })
	}
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// A pass is the cookie of one preview's origin. It stands for a browser's sign-in there and nowhere else, and ends with it.
func passOf(t token, preview string) string {
	mac := hmac.New(sha256.New, []byte(t.Hash))
	mac.Write([]byte("preview " + preview))
	return t.ID + "." + hex.EncodeToString(mac.Sum(nil))
}

func (s *Settings) browserToken(id string) (token, bool) {
	i := slices.IndexFunc(s.tokens, func(t token) bool { return t.ID == id && t.Kind == BrowserToken && !t.expired() })
	if i < 0 {
		return token{}, false
	}
	return s.tokens[i], true
}

// PreviewCode returns a secret with which this browser can get its pass to a preview, once.
func (b *Bearer) PreviewCode(id string) (string, error) {
	t, signedIn := b.access.Settings().browserToken(b.Token.ID)
	if !signedIn {
		return "", errSignedOut()
	}
	if _, err := b.mayOpen(id); err != nil {
		b.access.auditor.AuditRefusedLogin(audit.Record{User: b.name, Kind: "preview", Remote: b.remote, Reason: "not-granted"})
		return "", err
	}
	link := token{TokenStatus: TokenStatus{Kind: BrowserToken, User: b.name, Name: passOf(t, id)}}
	code := link.issue(codeLifetime)
	b.access.visits.codes.add(link)
	return code, nil
}

// PreviewPass trades a code for the pass to a preview.
func (a *Access) PreviewPass(id, code, remote string) (string, error) {
	link, ok := a.visits.codes.take(code)
	if _, err := a.AuthenticatePass(id, link.Name, remote); !ok || err != nil {
		return "", problem.Refused("this address has been used; open the preview's link again")
	}
	return link.Name, nil
}

// AuthenticatePass admits the holder of a pass, for the preview that it was made for.
func (a *Access) AuthenticatePass(id, pass, remote string) (*Bearer, error) {
	tokenID, _, _ := strings.Cut(pass, ".")
	t, ok := a.Settings().browserToken(tokenID)
	if !ok || !hmac.Equal([]byte(pass), []byte(passOf(t, id))) {
		return nil, errSignedOut()
	}
	return a.holderOf(t, remote)
}

// IsToken reports whether a secret looks like one of berth's.
func IsToken(secret string) bool { return strings.HasPrefix(secret, tokenPrefix) }
