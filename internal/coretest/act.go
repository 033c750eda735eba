package coretest

import (
	"bytes"
	"context"
	"io"
	"sync"
	"testing/synctest"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/backend/fake"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/workspace"
)

// Addresses that nothing is ever sent to.
const (
	listener = "127.0.0.1:2222"
	Remote   = "192.0.2.7:40000"
)

// Attempt is a user at the SSH door.
func Attempt(user, workspace string) access.Attempt {
	return access.Attempt{Key: Key(user), Name: workspace, Remote: Remote, Local: listener}
}

// Login signs in as over SSH.
func (r *Rig) Login(user, workspace string) *workspace.Login {
	r.Helper()
	login, err := r.Core.Connect(Attempt(user, workspace))
	r.Must(err)
	return login
}

// On is the host's operator in a workspace, with no connection that would keep it awake.
func (r *Rig) On(workspace string) *workspace.Caller { return r.Core.Host().At(workspace) }

// AddUser is `berth user add`, with Key(name).
func (r *Rig) AddUser(name string, role identity.Role, workspaces ...string) {
	r.Helper()
	key, err := identity.ParseKey(KeyLine(name))
	r.Must(err)
	_, err = r.Core.Host().AddUser(identity.User{
		Name: name, Role: role, Keys: []identity.Key{key}, Workspaces: workspaces, MaxWorkspaces: identity.DefaultMaxWorkspaces,
	})
	r.Must(err)
}

// Command runs text to its end, and reads its output.
func (r *Rig) Command(c *workspace.Caller, text string) (workspace.Result, error) {
	return c.Execute(r.Context(), workspace.Request{Mode: workspace.Captured, Command: text}, nil, workspace.Wait{Whole: true})
}

// Use starts the caller's workspace, with a command that ends at once.
func (r *Rig) Use(c *workspace.Caller) {
	r.Helper()
	_, err := r.Command(c, "exit 0")
	r.Must(err)
	synctest.Wait()
}

// Session is one that a test has started.
type Session struct {
	ID      string
	Program *fake.Program
}

// Terminal is `berth open`.
func (r *Rig) Terminal(c *workspace.Caller) Session {
	r.Helper()
	return r.Begin(c, workspace.Request{Mode: workspace.Opened, Shell: true})
}

// Task is `berth run --background`.
func (r *Rig) Task(c *workspace.Caller, text string) Session {
	r.Helper()
	return r.Begin(c, workspace.Request{Mode: workspace.Background, Command: text})
}

// Begin starts a terminal or a task.
func (r *Rig) Begin(c *workspace.Caller, request workspace.Request) Session {
	r.Helper()
	result, err := c.Execute(r.Context(), request, nil, workspace.Wait{})
	r.Must(err)
	return Session{result.ID, r.Latest(c.Workspace())}
}

// Latest is the program that a workspace started last.
func (r *Rig) Latest(workspace string) *fake.Program {
	synctest.Wait()
	programs := r.Backend.Container(workspace).Programs()
	return programs[len(programs)-1]
}

// Handle finds a session that the caller reaches.
func (r *Rig) Handle(c *workspace.Caller, id string) *workspace.Handle {
	r.Helper()
	h, err := c.Session(id)
	r.Must(err)
	return h
}

// Client is a console whose user types nothing.
type Client struct {
	*console.Console

	mu    sync.Mutex
	shown bytes.Buffer
}

// Client returns one, with or without a terminal.
func (r *Rig) Client(onTerminal bool) *Client {
	var terminal *backend.Terminal
	if onTerminal {
		terminal = &backend.Terminal{Size: backend.Size{Rows: 24, Cols: 80}}
	}
	keys, keyboard := io.Pipe()
	context.AfterFunc(r.Context(), func() { keyboard.Close() })
	c := &Client{}
	c.Console = console.New(console.Streams{In: keys, Out: c, Err: c, Connected: r.Context(), Go: func(f func()) { go f() }}, terminal)
	return c
}

func (c *Client) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shown.Write(p)
}

// Shown is all that the client has been sent so far.
func (c *Client) Shown() string {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shown.String()
}

// Pending is a call that may still be waiting.
type Pending struct {
	done chan struct{}
	err  error
}

// Go makes a call beside the test, and returns when it has ended or waits.
func Go(call func() error) *Pending {
	p := &Pending{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = call()
	}()
	synctest.Wait()
	return p
}

// GoCommand is Command beside the test.
func (r *Rig) GoCommand(c *workspace.Caller, text string) *Pending {
	return Go(func() error {
		_, err := r.Command(c, text)
		return err
	})
}

// Waiting reports whether the call has not returned, once everything has come to rest.
func (p *Pending) Waiting() bool {
	synctest.Wait()
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Err waits for the call.
func (p *Pending) Err() error {
	<-p.done
	return p.err
}
