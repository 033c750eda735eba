package workspace

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/gate"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/policy"
)

// maxRefusals is how many of a session's refusals at the gate are recorded each minute. A loop could cause thousands.
const maxRefusals = 60

// passage is one execve on its way through the gate.
type passage struct {
	*container.Exec
	core  *Core
	entry *entry
	// readings are the argument lists that it is judged by. The first is shown.
	readings [][]string
	// programs are the agents' programs that it runs under, and starts the one that it starts.
	programs []string
	starts   string
	policies map[string]string
}

// guard answers one execve. It is on the path of every program of every build,
// so whatever waits or reads /proc happens only once a policy has objected.
func (c *Core) guard(e *entry, x *container.Exec) {
	c.execs.Add(1)
	if x.Path == container.Helper {
		go c.serveInside(e, x)
		return
	}
	p := &passage{Exec: x, core: c, entry: e, readings: gate.Readings(x.Path, x.Args), policies: c.Config().Workspace(e.Workspace).AgentPrograms}
	var err error
	if p.programs, err = x.Marks(); err != nil {
		go p.refuse(failed("cannot tell which policy applies to this process; start it again"))
		return
	}
	for _, args := range p.readings {
		if name := gate.AgentProgram(args, func(name string) bool { return p.policies[name] != "" }); name != "" {
			p.starts = name
		}
	}

	// An agent's program may start itself again, through its interpreter or as a worker.
	direct := (e.Kind == session.Terminal || len(p.programs) > 0) && !slices.Contains(p.programs, p.starts)
	q := p.judge(direct)
	if direct && q.Verdict != policy.Allow && gate.OriginOf(x.Starters(), p.programs) == gate.Other {
		q = p.judge(false)
	}
	switch {
	case q.Verdict == policy.Allow, q.Verdict == policy.Ask && p.covered():
		p.allow()
	default:
		go p.stop(q)
	}
}

// judge returns the strictest ruling among all whose policies hold in the process. Among equals, an agent's is taken.
func (p *passage) judge(direct bool) (worst question) {
	e, current := p.entry, p.core.current.Load()
	rank := func(v policy.Verdict) int {
		return slices.Index([]policy.Verdict{policy.Allow, policy.Ask, policy.Block}, v)
	}
	consider := func(user identity.User, program, policyName string) {
		rules := current.config.Policies[policyName] // nil, which blocks, if it is no longer there
		for _, args := range p.readings {
			ruling := rules.Judge(policy.Request{
				Args: args, Indirect: !direct, Dir: p.Dir, Mounts: e.run.mountPoints(), List: p.List,
				Remembered: p.core.inbox.Remembered(user.Name, e.Workspace),
			})
			if r := rank(ruling.Verdict); r > rank(worst.Verdict) || r == rank(worst.Verdict) && (user.Name != worst.user.Name || program != worst.program) {
				worst = question{Ruling: ruling, user: user, program: program}
			}
		}
	}
	var user identity.User
	for _, name := range e.parties() {
		user = current.party(name)
		consider(user, "", user.PolicyName())
	}
	for _, program := range p.programs {
		if name := p.policies[program]; name != "" {
			consider(user, program, name)
		}
	}
	return worst
}

// party returns a user who has had a hand in a session. What someone typed can outlast their account, and then counts as an agent's.
func (s *settings) party(name string) identity.User {
	if name == hostUser {
		return identity.User{Name: hostUser, Role: identity.Operator}
	}
	if user, known := s.users.ByName(name); known {
		return user
	}
	return identity.User{Name: name, Role: identity.Agent}
}

// covered reports whether an approval has already been given for this exec, and uses it.
func (p *passage) covered() bool {
	e, args := p.entry, p.readings[0]
	caller, err := p.Caller()
	switch {
	case err != nil:
		return false
	case e.approved.Has(caller, args):
		return true
	case slices.ContainsFunc(p.readings, func(args []string) bool { return e.passes.Use(args, p.Starters()) }):
		e.approved.Add(caller, args)
		e.renote()
		return true
	}
	return false
}

func (p *passage) allow() {
	if p.starts != "" && !slices.Contains(p.programs, p.starts) {
		if err := p.Mark(p.starts); err != nil {
			go p.refuse(p.core.fault("put "+p.starts+" under its policy", p.entry.Workspace, err))
			return
		}
	} else if len(p.programs) > 0 && p.starts == "" && p.entry.diary != nil {
		p.journalStart()
	}
	p.Allow()
}

// stop refuses the exec, or holds it for a person.
func (p *passage) stop(q question) {
	e := p.entry
	q.record, q.dir, q.args, q.text = e.open, p.Dir, p.readings[0], gate.Text(p.readings[0])
	if q.user.Name != e.User {
		q.record.Key, q.record.Remote, q.record.Connection = "", "", ""
	}
	q.record.User, q.record.Role, q.record.CommandHash = q.user.Name, string(q.user.Role), p.core.commandHash(q.text)

	var err error
	recorded := e.mayRecordRefusal()
	switch {
	case q.Verdict == policy.Ask:
		err = p.hold(q)
	case recorded:
		err = p.core.block(q)
	default:
		err = q.blocked()
	}
	if err == nil {
		p.allow()
		return
	}
	if recorded && e.diary != nil && !p.core.isClosing() {
		e.diary.add(asRefused(p.journalEntry(q.user, q.program), err))
	}
	p.refuse(err)
}

func (p *passage) hold(q question) error {
	e := p.entry
	caller, _ := p.Caller() // if it has gone, Hold finds that out
	ctx, release, err := p.Hold()
	if err != nil {
		return p.core.startError("hold the program", e.Workspace, err)
	}
	defer release()
	err = p.core.ask(ctx, q, func(line string) {
		// Whoever waits for a script must not be left wondering because the script hides its errors.
		if !p.Say("berth: " + line) {
			e.Tell(line)
		}
	})
	if err != nil {
		return err
	}
	e.approved.Add(caller, p.readings[0])
	e.passes.Add(caller, q.Seen...)
	e.renote()
	return nil
}

func (p *passage) refuse(err error) {
	code := session.ExitFailed
	if refusal, ok := errors.AsType[*Error](err); ok {
		code = refusal.Code
	}
	const maxProgram = 40
	program := p.readings[0][0]
	program = program[strings.LastIndexByte(program, '/')+1:]
	p.Say("berth: " + console.Printable(program[:min(len(program), maxProgram)]) + ": " + err.Error())
	p.Refuse(code)
}

func (e *entry) mayRecordRefusal() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.refusalsSince) > time.Minute {
		e.refusals, e.refusalsSince = 0, time.Now()
	}
	e.refusals++
	return e.refusals <= maxRefusals
}
