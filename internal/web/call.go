package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/internal/workspace"
)

// call is one request to the API, from someone who has shown a token.
type call struct {
	*Server
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	bearer *workspace.Bearer
	caller *workspace.Caller
	// status is that of a success, or 0 once the handler has answered by itself.
	status int
	// bad is the first parameter that made no sense.
	bad error
}

// authenticate finds who sent a request to the API.
func (s *Server) authenticate(r *http.Request) (*workspace.Bearer, error) {
	header := r.Header.Get("Authorization")
	scheme, secret, _ := strings.Cut(header, " ")
	kind := access.APIToken
	if cookie, err := r.Cookie(s.cookie); !strings.EqualFold(scheme, "Bearer") { // a proxy may use another scheme for itself
		if err != nil {
			return nil, s.rates.turnAway(r.RemoteAddr, errors.New("send `Authorization: Bearer TOKEN`, with a token from `berth token add`"))
		}
		if !fromOwnPage(r) {
			return nil, failuref(http.StatusForbidden, "only the dashboard's own pages may use its cookie; send a token instead")
		}
		kind, secret = access.BrowserToken, cookie.Value
	}
	bearer, err := s.admit(kind, strings.TrimSpace(secret), r)
	// The cookie is the whole browser's, so a page that is still open would act as whoever has signed in since.
	if shown := r.Header.Get("Berth-User"); err == nil && shown != "" && shown != bearer.Token.User {
		return nil, failuref(http.StatusUnauthorized, "this browser is now signed in as %s; load the page again", bearer.Token.User)
	}
	return bearer, err
}

func (s *Server) admit(kind, secret string, r *http.Request) (*workspace.Bearer, error) {
	bearer, err := s.core.AuthenticateToken(kind, secret, r.RemoteAddr)
	if err != nil {
		return nil, s.rates.turnAway(r.RemoteAddr, err)
	}
	return bearer, s.rates.ofToken(bearer.Token.ID, s.core.Config().Web.RequestRate())
}

// hold is for a request that may last. Its context then ends with the token, too.
func (c *call) hold() (release func(), err error) {
	caller, login, err := c.bearer.Hold()
	if err != nil {
		p := describe(err)
		if p.status == http.StatusConflict {
			p = failuref(http.StatusTooManyRequests, "%v", err)
		}
		return nil, p
	}
	ctx, cancel := context.WithCancelCause(login.Context())
	stop := context.AfterFunc(c.r.Context(), func() { cancel(context.Canceled) })
	c.ctx, c.caller = ctx, caller
	return func() {
		stop()
		cancel(nil)
		login.Close(session.Closed)
	}, nil
}

// decode reads the body, in which an unknown field is more likely a mistake than harmless. An empty one stands for {}.
func (c *call) decode(into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return failuref(http.StatusRequestEntityTooLarge, "a body has at most %d bytes; send less", maxBody)
	}
	if err != nil {
		return invalid("the body did not arrive whole; send it again")
	}
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Time{}) // or it would end a long wait
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(into); err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows the object")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return invalid("%s cannot be this %.40s; see /api/v1/openapi.json", mismatch.Field, mismatch.Value)
	}
	if err != nil {
		return invalid("the body is not the JSON object that is expected (%.200s); see /api/v1/openapi.json", err)
	}
	return nil
}

func (c *call) session() (*workspace.Handle, error) {
	if c.bad != nil {
		return nil, c.bad
	}
	return c.caller.Session(c.r.PathValue("id"))
}

func (c *call) text(name string) string { return c.r.URL.Query().Get(name) }

// parameter parses text, unless it is empty. A failure is left in c.bad.
func parameter[T any](c *call, name, text string, parse func(string) (T, error)) (value T) {
	if text == "" {
		return value
	}
	value, err := parse(text)
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		err = number.Err
	}
	if err != nil && c.bad == nil {
		c.bad = invalid("%s: %v; see /api/v1/openapi.json", name, err)
	}
	return value
}

func parseInt(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }

func (c *call) number(name string) int64 { return parameter(c, name, c.text(name), parseInt) }

func (c *call) flag(name string) bool { return parameter(c, name, c.text(name), strconv.ParseBool) }

func (c *call) time(name string) time.Time {
	return parameter(c, name, c.text(name), workspace.ParseSince)
}

func (c *call) duration(name, text string) time.Duration {
	return parameter(c, name, text, config.ParseDuration)
}

func (c *call) workspaceNamed(text string) string {
	return parameter(c, "workspace", text, names.Parse)
}

// limit is the parameter of that name, for a list that may be long.
func (c *call) limit() int {
	const usual, most = 100, 1000
	if n := c.number("limit"); n > 0 {
		return int(min(n, most))
	}
	return usual
}

// list keeps an empty list from becoming null.
func list[T any](rows []T, err error) ([]T, error) { return append([]T{}, rows...), err }
