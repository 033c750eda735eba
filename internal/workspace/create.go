package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
	"unicode"

	"github.com/berth-ssh/berth/internal/config"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/lifecycle"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/problem"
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
		// The setup is held also without a repository, so that furnish can show it.
		return n.core.access.Making(name, n.user, config.Choices{Template: n.Template, Cloning: n.Repo != "", Held: true}, true)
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
	choices, _ := n.core.access.Settings().Unfinished(name)
	if choices.Cloning {
		choices.Clone, err = n.clone(ctx, lease.Run)
		if err != nil {
			return "clone", err
		}
	}
	if err := n.core.access.NoteCloned(name, choices.Clone); err != nil {
		return "clone", err
	}
	if n.core.Config().Workspace(name).Setup.Once != "" {
		n.say("running the setup")
	}
	return "setup", lease.SetUp(ctx, n.show)
}

// clone runs git as a task of the caller's, so that it has their credentials and passes their policy.
// The repository gets its name only when it is whole.
func (n creation) clone(ctx context.Context, run *lifecycle.Run) (dir string, err error) {
	name, _ := cloneName(n.Repo)
	dir = path.Join(cmp.Or(n.user.Workdir, identity.Home), name)
	n.say("cloning into " + dir)
	quote := func(word string) string { return judge.Quote([]string{word}, nil) }
	partial := ".clone-" + session.NewID()
	command := fmt.Sprintf("test -e %s/.git || { git clone -- %s %s && mv -T %[3]s %[1]s; }", quote(dir), quote(n.Repo), partial)
	inRun := &Caller{Principal: n.Principal, core: n.core, run: run} // which does not wait for the preparation
	e, err := inRun.start(ctx, Request{
		Mode: Background, Name: "clone", Command: command, Env: map[string]string{"GIT_TERMINAL_PROMPT": "0"},
		Timeout: min(cmp.Or(n.core.Config().Workspace(n.Workspace()).Setup.Timeout, config.DefaultSetupTimeout), n.core.Config().Agents.TaskTimeout),
	}, n.con)
	if err != nil {
		return "", err
	}
	h := &Handle{e.Info, e, n.Caller}
	_ = h.Follow(ctx, session.Query{Plain: true}, n.show) // the wait below says why not
	outcome, err := e.Wait(ctx)
	if err == nil && outcome.Code() != 0 {
		err = fmt.Errorf("git %s; see `berth read %s`, and check the URL, `berth network denied` and `berth credential list`", outcome.Summary(), e.ID)
	}
	return dir, err
}

// cloneName checks a repository's URL, and returns the name that git would give its clone. No error repeats the URL.
func cloneName(repo string) (string, error) {
	if len(repo) > maxRepo || strings.HasPrefix(repo, "-") || strings.ContainsFunc(repo, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return "", errors.New("the repository is not a URL such as https://git.example.com/team/api.git")
	}
	if u, err := url.Parse(repo); err == nil && u.User != nil {
		if _, hasPassword := u.User.Password(); hasPassword {
			return "", errors.New("the repository's URL has a password, which the workspace would keep; leave it out, and give it with `berth credential set`")
		}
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
