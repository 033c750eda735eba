package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
)

const maxRepo = 2 << 10

// Order is what `workspace create` is given. Template and Repo may be "".
type Order struct {
	Name     string `json:"name"`
	Template string `json:"template,omitempty"`
	Repo     string `json:"repo,omitempty"`
}

// Created is a workspace that is ready, with the command that connects to it.
type Created struct {
	lifecycle.Status
	Command string `json:"command"`
}

// creation is one attempt at an Order, by a caller who is in the new workspace.
type creation struct {
	*Caller
	Template, Repo string
	user           identity.User
	// con hears of each step, and may be nil.
	con *console.Console
}

// Create makes a workspace, starts it, clones into it and runs its setup. After a failure, the same order goes on from that step.
func (c *Caller) Create(ctx context.Context, order Order, con *console.Console) (Created, error) {
	var err error
	order.Name, err = names.Parse(order.Name)
	if err == nil && order.Template != "" {
		order.Template, err = names.Parse(order.Template)
	}
	if err != nil {
		return Created{}, err
	}
	n := creation{Caller: c.At(order.Name), Template: order.Template, Repo: order.Repo, con: con}
	n.user, err = c.MayCreate(order.Name, order.Template)
	if err != nil {
		return Created{}, err
	}
	if err := n.make(ctx); err != nil {
		return Created{}, err
	}
	if step, err := n.furnish(ctx); err != nil {
		return Created{}, n.failure(step, err)
	}
	if err := c.core.access.NoteFinished(order.Name); err != nil {
		return Created{}, err
	}
	status, err := c.core.statusOf(order.Name)
	way, noWay := c.core.guide.For(c.Principal, "", order.Name, nil)
	if noWay != nil { // on the host of a server without operators
		way.Command = "ssh " + order.Name + "@berth"
	}
	return Created{status, way.Command}, err
}

func (n creation) say(step string) {
	if n.con != nil {
		n.con.Say(step)
	}
}

func (n creation) show(r session.Reading) (err error) {
	if n.con != nil {
		_, err = io.WriteString(n.con.Lines(n.con.Err), r.Text)
	}
	return err
}

// make makes the workspace, unless an earlier attempt has.
func (n creation) make(ctx context.Context) error {
	name := n.Workspace()
	if _, err := cloneName(n.Repo); n.Repo != "" && err != nil {
		return err
	}
	if n.core.lifecycle.Find(name) != nil {
		switch choices, unfinished := n.core.access.Settings().Unfinished(name); {
		case !unfinished:
			return lifecycle.NameTaken(name)
		case n.Template != "" && n.Template != choices.Template, n.Repo != "" && !choices.Cloning && choices.Clone == "":
			return problem.New(1, "%s was begun with another template, or without a repository; give the same again, or delete it with `berth workspace delete %[1]s`", name)
		case n.Repo == "" && choices.Cloning:
			return problem.New(1, "%s still lacks its repository; give --repo again", name)
		}
		return nil
	}
	return n.core.lifecycle.Create(ctx, name, n.user, func() error {
		record := n.Record("workspace.create", n.user.Role)
		record.Template = n.Template
		if err := n.core.auditor.Audit(record, n.user.Role, "the new workspace"); err != nil {
			return err
		}
		return n.core.access.Making(name, n.user, config.Choices{Template: n.Template, Cloning: n.Repo != "", Held: true})
	})
}

// furnish does the steps that remain, and names the one that fails.
func (n creation) furnish(ctx context.Context) (step string, err error) {
	name := n.Workspace()
	n.say("starting " + name)
	lease, err := n.core.lifecycle.AcquireUnprepared(ctx, name, n.user, n.con)
	if err != nil {
		return "start", err
	}
	defer lease.Release()
	if len(n.core.Config().Workspace(name).Filesystem.Packages) > 0 {
		n.say("installing its packages")
	}
	lease.AwaitPackages(ctx, nil)
	if ctx.Err() != nil {
		return "packages", context.Cause(ctx)
	}
	if lease.PackageProblem() != "" {
		lease.Release()
		_ = n.core.lifecycle.Stop(lease.Workspace, n.closing("could not give "+name+" its packages")) // only a start tries them again
		return "packages", errors.New(lease.PackageProblem())
	}
	if choices, _ := n.core.access.Settings().Unfinished(name); choices.Cloning {
		if err := n.clone(ctx, lease.Run); err != nil {
			return "clone", err
		}
	}
	if n.core.Config().Workspace(name).Setup.Once != "" {
		n.say("running the setup")
	}
	return "setup", lease.SetUp(ctx, func(run *lifecycle.Run, name, command string, timeout time.Duration) (*session.Session, error) {
		e, err := n.startTask(ctx, run, Request{Name: name, Command: command, Timeout: timeout})
		if err != nil {
			return nil, err
		}
		return e.Session, nil
	}, n.show)
}

// startTask starts a step as a task of the caller's, so that it has their credentials and passes their policy.
func (n creation) startTask(ctx context.Context, run *lifecycle.Run, request Request) (*registry.Entry, error) {
	request.Mode = Background
	if n.user.Role == identity.Agent {
		request.Timeout = min(request.Timeout, n.core.Config().Agents.TaskTimeout)
	}
	inRun := &Caller{Principal: n.Principal, core: n.core, run: run} // who does not wait for the preparation
	return inRun.start(ctx, request, n.con)
}

// clone gives the repository its name only when it is whole.
func (n creation) clone(ctx context.Context, run *lifecycle.Run) error {
	const task = "clone"
	name, _ := cloneName(n.Repo)
	dir := path.Join(cmp.Or(n.user.Workdir, identity.Home), name)
	n.say("cloning into " + dir)
	for _, e := range n.core.registry.Live() { // one that an interrupted attempt has left running
		if e.Workspace == n.Workspace() && e.Name == task && e.User == n.Name() {
			_, _ = e.Wait(ctx)
		}
	}
	quote := func(word string) string { return judge.Quote([]string{word}, nil) }
	partial := fmt.Sprint(".clone-", run.Container.Started().Unix()) // the same in the next attempt, for which an approval may wait
	e, err := n.startTask(ctx, run, Request{
		Name: task, Env: map[string]string{"GIT_TERMINAL_PROMPT": "0"},
		Command: fmt.Sprintf("test -e %s/.git || { git clone -- %s %s && mv -T %[3]s %[1]s; }", quote(dir), quote(n.Repo), partial),
		Timeout: cmp.Or(n.core.Config().Workspace(n.Workspace()).Setup.Timeout, config.DefaultSetupTimeout),
	})
	if err != nil {
		return err
	}
	h := &Handle{e.Info, e, n.Caller}
	_ = h.Follow(ctx, session.Query{Plain: true}, n.show) // the wait below says why not
	switch outcome, err := e.Wait(ctx); {
	case err != nil:
		return err
	case outcome.Code() != 0:
		return fmt.Errorf("git %s; see `berth read %s`, and check the URL, `berth network denied` and `berth credential list`", outcome.Summary(), e.ID)
	}
	return n.core.access.NoteCloned(n.Workspace(), dir)
}

// cloneName checks a repository's URL, and returns the name that git would give its clone. No error repeats the URL.
func cloneName(repo string) (string, error) {
	if len(repo) > maxRepo || strings.HasPrefix(repo, "-") || strings.ContainsFunc(repo, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return "", errors.New("the repository is not a URL such as https://git.example.com/team/api.git")
	}
	scheme, rest, _ := strings.Cut(repo, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if user, _, hasUser := strings.Cut(authority, "@"); hasUser && (strings.Contains(user, ":") || strings.HasPrefix(strings.ToLower(scheme), "http")) {
		return "", errors.New("the repository's URL has a password or a token before its @, which the workspace would keep; " +
			"leave all that out, and give it with `berth credential set`")
	}
	name := strings.TrimRight(strings.TrimSuffix(strings.TrimRight(repo, "/"), ".git"), "/")
	name = name[strings.LastIndexAny(name, "/:")+1:]
	if strings.Trim(name, ".") == "" {
		return "", errors.New("the repository's URL does not end in its name")
	}
	return name, nil
}

// failure keeps the exit code of a refusal.
func (n creation) failure(step string, err error) error {
	failed := problem.Error{Code: session.ExitFailed}
	if cause, ok := errors.AsType[*problem.Error](err); ok {
		failed = *cause
	}
	failed.Message = fmt.Sprintf("the step %q failed: %v\n%s is kept; run the same command to go on from there, or delete it with `berth workspace delete %[3]s`", step, err, n.Workspace())
	return &failed
}
