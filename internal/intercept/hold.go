package intercept

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/credential"
)

const (
	// maxCompared is the largest body that is a part of what a person approves. A larger one stays with the client while it waits.
	maxCompared = 256 << 10
	// maxUpdates is how many guarded refs a person is asked about at once.
	maxUpdates = 100
	// lookInterval paces the look at a client whose going the proxy cannot hear, since its unread body comes first.
	lookInterval = 200 * time.Millisecond
)

// peek lets read have the start of a request's body, and leaves the body whole for the host.
func peek(out *http.Request, read func(body io.Reader) error) error {
	var start bytes.Buffer
	rest := out.Body
	err := read(io.TeeReader(rest, &start))
	out.Body = io.NopCloser(io.MultiReader(&start, rest))
	return err
}

// judgePush adds the questions of ask_refs.
func (c *connection) judgePush(out *http.Request, readings []string, tokens []token, questions []Question) error {
	first := slices.IndexFunc(tokens, func(t token) bool { return t.AskRefs != nil })
	if first < 0 || out.Body == nil || !credential.IsPush(readings, fmt.Sprint(out.Header["Content-Type"])) {
		return nil
	}
	var updates []credential.Update
	err := peek(out, func(body io.Reader) error {
		plain, err := decode(io.LimitReader(body, 2*credential.MaxPushCommands), out.Header["Content-Encoding"])
		if err == nil {
			defer plain.Close()
			updates, err = credential.ReadPush(plain)
		}
		return err
	})
	for i, t := range tokens {
		guarded := t.Guarded(updates)
		if err != nil || len(guarded) > maxUpdates {
			return c.refuse(out, tokens[first].Placeholder, "ask_refs", "the credential %s has ask_refs, and berth cannot show a person what this push changes; "+
				"push with git, and fewer refs at once", tokens[first].Name)
		}
		if len(guarded) > 0 {
			questions[i].Key, questions[i].Updates = "ask_refs", guarded
		}
		questions[i].Content = fmt.Sprint(updates) // its objects are packed anew for each attempt
	}
	return nil
}

// hold returns nil once a person has approved a request.
func (c *connection) hold(out *http.Request, t token, q Question) error {
	held := c.held.Add(1)
	defer c.held.Add(-1)
	switch {
	case held > maxHeld:
		return c.refuse(out, t.Placeholder, "limit", "%d requests of this workspace already wait for a person; have some answered in `berth inbox`", maxHeld)
	case len(q.Path) > credential.MaxPath:
		return c.refuse(out, t.Placeholder, "limit", "the credential %s asks a person about this request (%s), whose URL is too long to read; send a shorter one", t.Name, q.Key)
	case q.Content == "" && out.ContentLength > 0 && out.ContentLength <= maxCompared:
		digest := sha256.New()
		if err := peek(out, func(body io.Reader) error { _, err := io.Copy(digest, body); return err }); err != nil {
			return err
		}
		q.Content = fmt.Sprintf("%x", digest.Sum(nil))
	}
	ctx, giveUp := context.WithCancel(out.Context())
	defer giveUp()
	if out.Body != nil && out.ProtoMajor == 1 {
		go c.watchClient(ctx, giveUp)
	}
	err := c.broker.Ask(ctx, t.Use, q)
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return c.forbid(out, err.Error())
}

// watchClient keeps an approval from being spent on a client that has given up.
func (c *connection) watchClient(ctx context.Context, giveUp func()) {
	defer giveUp()
	for abandoned := c.Watch(); !abandoned(); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookInterval):
		}
	}
}
