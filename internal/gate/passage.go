package gate

import (
	"path"
	"slices"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/journal"
	"github.com/berth-ssh/berth/internal/judge"
	"github.com/berth-ssh/berth/internal/problem"
	"github.com/berth-ssh/berth/internal/registry"
	"github.com/berth-ssh/berth/internal/session"
	"github.com/berth-ssh/berth/policy"
)

// unlisted is the family of what no rule names.
const unlisted = "unlisted"

// passage is one execve on its way through the gate.
type passage struct {
	backend.Exec
	*guarded
	dir string
	// readings are the argument lists that it is judged by. The first is shown.
	readings [][]string
	// programs are the agents' programs that it runs under, and starts is the one that it starts.
	programs []string
	starts   string
	// origin is known only under an agent's program.
	origin Origin
	// text is what an agent's program has given to a shell, without its wrapper. housekeeping says that no model has asked for the exec.
	text         string
	housekeeping bool
	terms        terms
}

// examine weighs an exec under these terms. It fails if there is no telling whose policies hold in the process.
func (s *guarded) examine(x backend.Exec, t terms) (*passage, judge.Question, error) {
	program := x.Program()
	p := &passage{Exec: x, guarded: s, dir: program.Dir, readings: Readings(program.Path, program.Args), terms: t}
	var err error
	p.programs, err = x.Marks()
	if err != nil {
		return p, judge.Question{}, problem.Failed("cannot tell which policy applies to this process; start it again")
	}
	p.identify(program.Path)
	return p, p.weigh(), nil
}

// check answers one execve. It is on the path of every program of every build, so whatever waits
// happens only once a policy has objected, and in a goroutine that ends with the process.
func (s *guarded) check(x backend.Exec) {
	p, q, err := s.examine(x, s.presentTerms())
	if err != nil {
		go p.refuse(err)
		return
	}
	s.entry.Actor.Executed(len(p.programs) > 0)
	switch {
	case q.Verdict != policy.Allow:
		go p.stop(q)
	case s.entry.Lifted() && len(s.entry.Run.Container.MountPoints()) > 0:
		go p.recheck()
	case p.beginsCommand():
		go p.begin()
	default:
		p.Allow()
	}
}

// weigh judges the exec as a request if a person or a model has asked for it, and otherwise as what a build starts.
func (p *passage) weigh() judge.Question {
	switch {
	case slices.Contains(p.programs, p.starts): // an agent's program starts itself again, through its interpreter or as a worker
	case len(p.programs) > 0:
		p.origin = OriginOf(p.Starters(), p.programs)
		p.read()
		if p.origin == Other {
			break
		}
		if q := p.strictest(true); q.Family != unlisted || !p.needsNoRule() {
			return q
		}
	case p.terms.Kind == session.Terminal:
		if q := p.strictest(true); q.Verdict == policy.Allow || OriginOf(p.Starters(), nil) != Other {
			return q
		}
	case p.terms.ReadsScript:
		if q := p.strictest(true); q.Verdict == policy.Allow || readsInput(p.Starters()) {
			return q
		}
	}
	return p.strictest(false)
}

// strictest returns the strictest ruling among all whose policies hold in the process. Among equals, an agent's is taken.
func (p *passage) strictest(direct bool) (worst judge.Question) {
	consider := func(user identity.User, program, policyName string) {
		rules := p.terms.policies[policyName] // nil, which blocks, if it is no longer there
		for _, args := range p.readings {
			q := judge.Weigh(rules, policy.Request{
				Args: args, Indirect: !direct, Dir: p.dir, Mounts: p.terms.Mounts, List: p.List, Remembered: p.terms.remembered(user.Name),
			}, p.terms.checkpoints)
			q.User, q.Program = user, program
			if r := rank(q); r > rank(worst) || r == rank(worst) && (user.Name != worst.User.Name || program != worst.Program) {
				worst = q
			}
		}
	}
	var user identity.User
	for _, user = range p.terms.parties {
		consider(user, "", user.PolicyName())
	}
	for _, program := range p.programs {
		if name := p.terms.Programs[program]; name != "" {
			consider(user, program, name)
		}
	}
	return worst
}

// rank orders questions by how much they ask.
func rank(q judge.Question) int {
	switch {
	case q.Verdict == policy.Block:
		return 4
	case q.Verdict == policy.Ask && !q.Liftable:
		return 3
	case q.Verdict == policy.Ask:
		return 2
	case q.Verdict == policy.Allow:
		return 1
	}
	return 0
}

// allow may wait.
func (p *passage) allow() {
	if p.beginsCommand() {
		p.begin()
	} else {
		p.Allow()
	}
}

// stop deals with an exec to which a policy objects.
func (p *passage) stop(q judge.Question) {
	e := p.entry
	if q.Verdict == policy.Ask {
		if covered, err := p.covered(); err != nil {
			p.refuse(err)
			return
		} else if covered {
			p.allow()
			return
		}
	}
	q.Record, q.Dir, q.Args, q.Text = e.Open, p.dir, p.readings[0], judge.Quote(p.readings[0], nil)
	if p.text != "" {
		q.Args, q.Text = nil, p.text
	}
	if q.User.Name != e.User {
		q.Record.Key, q.Record.Remote, q.Record.Connection = "", "", ""
	}
	q.Record.User, q.Record.Role, q.Record.CommandHash = q.User.Name, string(q.User.Role), p.gate.Judge.Hash(q.Text)

	if q.Liftable && p.lift(&q) {
		p.allow()
		return
	}

	var err error
	recorded := p.mayRecordRefusal()
	switch {
	case q.Verdict == policy.Ask:
		err = p.hold(q)
	case recorded:
		err = p.gate.Judge.Block(q)
	default:
		err = q.Blocked()
	}
	if err == nil {
		p.allow()
		return
	}
	// An exec that was held when the daemon stopped comes again under the next.
	if ending := e.Run.Ending(); recorded && (ending == nil || !ending.GoesOn) {
		if !problem.IsOpen(err) {
			e.Actor.Refused(p.author(q))
		}
		if e.Diary != nil {
			e.Diary.Add(judge.AsRefused(p.journalEntry(q.User, q.Program), err))
		}
	}
	p.refuse(err)
}

// covered reports whether an approval has already been given for this exec, and uses it.
func (p *passage) covered() (bool, error) {
	caller, err := p.Caller()
	switch {
	case err != nil: // it has gone, which Hold finds out too
		return false, nil
	case p.approved.Has(caller, p.readings[0]):
		return true, nil
	case !slices.ContainsFunc(p.readings, func(args []string) bool { return p.entry.Passes.Use(args, p.Starters()) }):
		return false, nil
	}
	if err := p.entry.StoreNote(); err != nil { // the next daemon would let it be used again
		return false, p.fault("note that an approval is used", err)
	}
	p.approved.Add(caller, p.readings[0])
	return true, nil
}

// hold returns nil once a person has approved the exec.
func (p *passage) hold(q judge.Question) error {
	e := p.entry
	caller, _ := p.Caller() // if it has gone, Hold finds that out
	ctx, release, err := p.Hold()
	if err != nil {
		return p.fault("hold the program", err)
	}
	defer release()
	_, err = p.gate.Judge.Ask(ctx, q, p.tell)
	if err != nil {
		return err
	}
	p.approved.Add(caller, p.readings[0])
	p.excuseShell()
	e.Passes.Add(caller, q.Seen...)
	_ = e.StoreNote() // at worst, the next daemon asks again
	return nil
}

// tell gives a line to whoever waits for the process. They must not be left wondering because a script hides its errors.
func (p *passage) tell(line string) {
	if !p.Say("berth: " + line) {
		p.entry.Tell(line)
	}
}

func (p *passage) fault(action string, err error) error {
	return registry.StartError(p.gate.Log, action, p.entry.Run, err)
}

func (p *passage) refuse(err error) { refuse(p.Exec, p.readings[0][0], err) }

func refuse(x backend.Exec, program string, err error) {
	const maxProgram = 40
	program = path.Base(program)
	x.Say("berth: " + console.Printable(program[:min(len(program), maxProgram)]) + ": " + err.Error())
	x.Refuse(problem.Code(err))
}

func (p *passage) journalEntry(user identity.User, program string) journal.Entry {
	secrets := p.entry.Secrets
	command := secrets.String(p.text)
	if command == "" {
		command = judge.Quote(p.readings[0], secrets)
	}
	return journal.Entry{
		Time: time.Now(), User: user.Name, By: journal.By(user.Role == identity.Agent || program != ""), Program: program, Source: "gate",
		Session: p.entry.ID, Command: command, Directory: secrets.String(p.dir),
	}
}
