package access

import (
	"fmt"
	"slices"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/problem"
)

// maxAdditions bounds the hosts, and the packages, that commands add to one workspace.
const maxAdditions = 256

// MayChangeHosts returns the user if they may ask for a host in their workspace, or take one away.
func (p *Principal) MayChangeHosts() (identity.User, error) {
	return p.SelfServe(identity.Agent, "change a workspace's network")
}

// MayAllowHosts returns the refusal for someone who may not answer a request for a host.
func (p *Principal) MayAllowHosts() error {
	_, err := p.Require(identity.Operator, "answer a request for a host")
	return err
}

// CanOpen returns the refusal for a workspace that the configuration cuts off.
func (s *Settings) CanOpen(workspace string) error {
	if s.Config.Workspace(workspace).Network.Profile == "none" {
		return problem.Refused(`the configuration gives %s network = "none"; only an operator can change that, in the file`, workspace)
	}
	return nil
}

// AllowHost adds an entry from netrule.ParsePublic to a workspace's network. asker is who wanted it.
func (p *Principal) AllowHost(workspace, host, asker string) error {
	record := p.act("network.allow", workspace, asker)
	record.Host = host
	return p.access.changeDeed(record, false, func(s *Settings, d *deed) (err error) {
		if err := p.MayAllowHosts(); err != nil {
			return err
		}
		if err := s.CanOpen(workspace); err != nil {
			return err
		}
		d.Hosts, err = added(d.Hosts, "hosts", host)
		return err
	})
}

// RemoveHost undoes AllowHost in the principal's workspace.
func (p *Principal) RemoveHost(host string) error {
	record := p.act("network.remove", p.workspace, "")
	record.Host = host
	return p.access.changeDeed(record, false, func(_ *Settings, d *deed) error {
		if _, err := p.MayChangeHosts(); err != nil {
			return err
		}
		if !slices.Contains(d.Hosts, host) {
			return fmt.Errorf("`network allow` has not added %s to %s; see `berth network list`, and for an entry of allow_hosts ask an operator", host, p.workspace)
		}
		d.Hosts = without(d.Hosts, func(other string) bool { return other == host })
		return nil
	})
}

// MayKeepPackages returns the refusal that KeepPackages would give for any package.
func (p *Principal) MayKeepPackages() error {
	_, err := p.SelfServe(identity.Agent, "change the packages that a workspace keeps")
	return err
}

// KeepPackages has the principal's workspace get these at every start, or with false no longer. hash stands for them in the trail.
func (p *Principal) KeepPackages(list []string, keep bool, hash string) error {
	record := p.act("package.forget", p.workspace, "")
	record.CommandHash, record.Count = hash, int64(len(list))
	if keep {
		record.Event = "package.keep"
	}
	return p.access.changeDeed(record, false, func(_ *Settings, d *deed) (err error) {
		if err := p.MayKeepPackages(); err != nil {
			return err
		}
		if keep {
			d.Packages, err = added(d.Packages, "kept packages", list...)
			return err
		}
		if others := without(list, func(name string) bool { return slices.Contains(d.Packages, name) }); others != nil {
			return fmt.Errorf("%s was not installed with --keep; for one in `packages`, ask an operator", others[0])
		}
		d.Packages = without(d.Packages, func(name string) bool { return slices.Contains(list, name) })
		return nil
	})
}

func added(list []string, what string, more ...string) ([]string, error) {
	list = slices.Compact(slices.Sorted(slices.Values(slices.Concat(list, more))))
	if len(list) > maxAdditions {
		return nil, problem.Failed("a workspace can have %d %s by command; remove some, or ask an operator to put them in the configuration", maxAdditions, what)
	}
	return list, nil
}
