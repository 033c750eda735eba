package access_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/coretest"
	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
	"github.com/berth-ssh/berth/internal/workspace"
)

var (
	people     = []string{"ann", "bob", "cat"}
	bots       = []string{"bot", "cog", "dot"}
	places     = []string{"a-one", "a-two", "b-one", "b-two"}
	patterns   = []string{"a-*", "b-*", "*-one", "*", "a-one", "b-two"}
	everyone   = slices.Concat(people, bots)
	wideConfig = "self_service = true\n" + coretest.Team + `
[limits]
agents_per_user = 2
[templates.open]
users = ["*"]
[policies.lax]
allow = ["git push"]
[templates.private]
mounts = [{ host = "/srv", at = "srv" }]
`
)

// world keeps its own account of what operators have granted, and of what members' commands were accepted for.
type world struct {
	*coretest.Rig
	*rand.Rand
	// grants are those of the people who are users. owners are by agent, and makers, shares and private by workspace.
	grants         map[string][]string
	owners, makers map[string]string
	shares         map[string][]string
	private        map[string]bool
	// trusted may use the private template.
	trusted  string
	accepted map[string]int
}

func pick[T any](w *world, from []T) T { return from[w.IntN(len(from))] }

// as runs f for a user, in whichever workspace they can log in to.
func (w *world) as(user, what string, f func(*workspace.Caller) error) (accepted bool) {
	for _, place := range places {
		if login, err := w.Core.Connect(coretest.Attempt(user, place)); err == nil {
			defer login.Close("closed")
			err := f(login.Caller)
			w.Logf("%s: %s: %v", user, what, err)
			if err == nil {
				w.accepted[strings.Fields(what)[0]]++
			}
			return err == nil
		}
	}
	return false
}

func (w *world) granted(person, place string) bool {
	return (!w.private[place] || person == w.trusted) && slices.ContainsFunc(w.grants[person], func(p string) bool { return names.Match(p, place) })
}

func (w *world) has(person, place string) bool {
	return w.granted(person, place) || slices.Contains(w.shares[place], person) && w.granted(w.makers[place], place)
}

func (w *world) operatorsStep() {
	host, person := w.Core.Host(), pick(w, people)
	_, known := w.grants[person]
	switch roll := w.IntN(12); {
	case !known:
		w.grants[person] = []string{pick(w, patterns)}
		w.AddUser(person, identity.Member, w.grants[person]...)
		w.Must(host.SetUser(person, access.UserEdit{MaxWorkspaces: new(2)}))
	case roll == 0:
		w.Must(host.RemoveUser(person))
		delete(w.grants, person)
		for _, place := range places {
			w.shares[place] = slices.DeleteFunc(w.shares[place], func(name string) bool { return name == person || w.makers[place] == person })
			if w.makers[place] == person {
				w.makers[place] = ""
			}
		}
		for agent, owner := range w.owners {
			if owner == person {
				delete(w.owners, agent)
			}
		}
	case roll < 3:
		w.trusted = person
		w.Reload(wideConfig + fmt.Sprintf("users = [%q]", person))
	case roll < 5:
		w.Restart()
	default:
		w.grants[person] = []string{pick(w, patterns), pick(w, patterns)}
		w.Must(host.SetUser(person, access.UserEdit{Workspaces: new(w.grants[person]), Forwarding: new(w.IntN(2) == 0)}))
	}
	w.Log("an operator has changed", person, w.grants, w.trusted)
}

func (w *world) membersStep() {
	user, other, place, bot := pick(w, slices.Concat(people, everyone)), pick(w, people), pick(w, places), pick(w, bots)
	person := user
	if slices.Contains(bots, user) {
		person = w.owners[user]
	}
	edit := access.UserEdit{
		Grant: []string{pick(w, slices.Concat(patterns, places))}, Policy: new(pick(w, []string{"", "", "", "strict", "people", "lax"})),
		Role: new(pick(w, []string{"agent", "agent", "agent", "member"})),
	}
	if w.IntN(3) == 0 {
		edit.Forwarding = new(true)
	}
	if w.makers[place] != "" && w.IntN(2) == 0 { // or few commands would be accepted
		user, person = w.makers[place], w.makers[place]
	}
	if w.has(person, place) && w.IntN(2) == 0 {
		edit.Grant = []string{place}
	}
	mayManage := w.makers[place] == user && w.granted(user, place)
	switch w.IntN(8) {
	case 0, 1:
		template := pick(w, []string{"", "open", "private"})
		if w.as(user, "create "+place+" "+template, func(c *workspace.Caller) error {
			return coretest.Err(c.Create(w.Context(), workspace.Order{Name: place, Template: template}, nil))
		}) {
			w.Equal("they may make it", w.granted(person, place) && (template != "private" || person == w.trusted), true)
			w.makers[place], w.private[place] = person, template == "private"
		}
	case 2:
		if w.as(user, "add "+bot, func(c *workspace.Caller) error {
			key, _ := identity.ParseKey(coretest.KeyLine(bot))
			agent, err := c.NewUser(bot, edit, []identity.Key{key})
			if err != nil {
				return err
			}
			return coretest.Err(c.AddUser(agent))
		}) {
			w.owners[bot] = user
		}
	case 3:
		name := pick(w, everyone)
		if w.as(user, "set "+name, func(c *workspace.Caller) error { return c.SetUser(name, edit) }) && name != user {
			w.Equal("its owner", user, w.owners[name])
		}
	case 4, 5:
		if w.as(user, "share "+place+" "+other, func(c *workspace.Caller) error { return c.ShareWorkspace(place, other, true) }) {
			w.Equal("they may share it", mayManage, true)
			w.shares[place] = append(w.shares[place], other)
		}
	case 6:
		if w.as(user, "unshare "+place+" "+other, func(c *workspace.Caller) error { return c.ShareWorkspace(place, other, false) }) {
			w.shares[place] = slices.DeleteFunc(w.shares[place], func(name string) bool { return name == other })
		}
	case 7:
		if w.makers[place] == "" && w.Core.Host().DeleteWorkspace(place) == nil { // or its name would be lost to the rest of the run
			w.shares[place], w.private[place] = nil, false
		}
		if w.as(user, "delete "+place, func(c *workspace.Caller) error { return c.DeleteWorkspace(place) }) {
			w.Equal("they may delete it", mayManage, true)
			w.makers[place], w.shares[place], w.private[place] = "", nil, false
		}
	}
}

func (w *world) check() {
	rows, err := w.Core.Host().Users()
	w.Must(err)
	forwards, agents, made := map[string]bool{}, map[string]int{}, map[string]int{}
	for _, row := range rows {
		forwards[row.Name] = row.Forwarding
	}
	for _, row := range rows {
		if slices.Contains(bots, row.Name) {
			w.Equal(row.Name+"'s role and owner", fmt.Sprint(row.Role, " ", row.Owner), "agent "+w.owners[row.Name])
			w.Equal(row.Name+" is within bounds", (row.Policy == "guarded" || row.Policy == "strict") && (!row.Forwarding || forwards[row.Owner]), true)
			agents[row.Owner]++
		}
	}
	for _, place := range places {
		made[w.makers[place]]++
		for _, user := range everyone {
			login, err := w.Core.Connect(coretest.Attempt(user, place))
			if err == nil {
				login.Close("closed")
			}
			if slices.Contains(people, user) {
				w.Equal(user+" reaches "+place, err == nil, w.has(user, place))
			} else if err == nil {
				w.Equal(user+" reaches "+place+", and so does its owner", w.has(w.owners[user], place), true)
			}
		}
	}
	for _, person := range people {
		w.Equal(person+" is within the limits", agents[person] <= 2 && made[person] <= 2, true)
	}
}

func TestRightsOnlyNarrow(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			coretest.Run(t, "", func(r *coretest.Rig) {
				w := &world{
					Rig: r, Rand: rand.New(rand.NewPCG(seed, 0)), grants: map[string][]string{}, owners: map[string]string{}, makers: map[string]string{},
					shares: map[string][]string{}, private: map[string]bool{}, trusted: "ann", accepted: map[string]int{},
				}
				r.Reload(wideConfig + `users = ["ann"]`)
				for step := 0; step < 300 && !r.Failed(); step++ {
					if step < 5 || w.IntN(8) == 0 {
						w.operatorsStep()
					} else {
						w.membersStep()
					}
					w.check()
				}
				r.Equal(fmt.Sprint("several kinds of command were accepted: ", w.accepted), len(w.accepted) >= 3, true)
			})
		})
	}
}
