package web

import (
	"cmp"
	"io"
	"net/http"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/workspace"
)

// within runs f for the caller in the workspace that the path names.
func within[Result any](c *call, f func(*workspace.Caller) (Result, error)) (result Result, err error) {
	caller, err := c.inWorkspace()
	if err != nil {
		return result, err
	}
	result, err = f(caller)
	return result, cause(c.ctx, err)
}

func (c *call) templates() ([]access.TemplateStatus, error) { return list(c.caller.Templates()) }

func (c *call) createWorkspace(order workspace.Order) (workspace.Created, error) {
	if c.workspaceNamed(order.Name) == "" {
		return workspace.Created{}, cmp.Or(c.bad, invalid("give the new workspace a name"))
	}
	c.status = http.StatusCreated
	created, err := c.caller.Create(c.ctx, order, nil)
	return created, cause(c.ctx, err)
}

func (c *call) deleteWorkspace(none) (none, error) {
	return none{}, c.caller.DeleteWorkspace(c.r.PathValue("name"))
}

func (c *call) share(none) (none, error) {
	return none{}, c.caller.ShareWorkspace(c.r.PathValue("name"), c.r.PathValue("user"), c.r.Method == http.MethodPut)
}

func (c *call) hosts() ([]workspace.Host, error) {
	return list(within(c, (*workspace.Caller).Hosts))
}

func (c *call) denied() (rows []workspace.Denial, err error) {
	all, err := within(c, (*workspace.Caller).Denied)
	for _, denials := range all {
		rows = append(rows, denials.Rows...)
	}
	return list(rows, err)
}

func (c *call) allowHost(body struct {
	Host string `json:"host"`
	Wait bool   `json:"wait,omitempty"`
}) (workspace.HostRequest, error) {
	return within(c, func(caller *workspace.Caller) (workspace.HostRequest, error) {
		return caller.AskForHost(c.ctx, body.Host, body.Wait, func(string) {})
	})
}

func (c *call) removeHost(none) (none, error) {
	return within(c, func(caller *workspace.Caller) (none, error) { return none{}, caller.DropHost(c.r.PathValue("host")) })
}

func (c *call) install(body struct {
	Packages []string `json:"packages"`
	Keep     bool     `json:"keep,omitempty"`
}) (none, error) {
	return within(c, func(caller *workspace.Caller) (none, error) {
		if body.Keep {
			return none{}, caller.InstallAndKeep(c.ctx, body.Packages, nil, io.Discard)
		}
		return none{}, caller.Install(c.ctx, body.Packages, nil, io.Discard)
	})
}

func (c *call) forgetPackage(none) (none, error) {
	return within(c, func(caller *workspace.Caller) (none, error) {
		return none{}, caller.ForgetPackages([]string{c.r.PathValue("package")})
	})
}

func (c *call) previews() ([]access.Preview, error) {
	name := c.workspaceNamed(c.text("workspace"))
	if c.bad != nil {
		return nil, c.bad
	}
	rows, err := c.caller.Previews(name)
	for i := range rows {
		rows[i].URL, _ = c.PreviewURL(rows[i].ID) // or none while web.previews is missing
	}
	return list(rows, err)
}

func (c *call) addPreview(body struct {
	Port int      `json:"port"`
	With []string `json:"with,omitempty"`
	For  string   `json:"for,omitempty"`
}) (access.Preview, error) {
	lifetime := c.duration("for", body.For)
	c.status = http.StatusCreated
	return within(c, func(caller *workspace.Caller) (access.Preview, error) {
		if _, err := c.PreviewURL(""); err != nil {
			return access.Preview{}, err
		}
		preview, err := caller.OfferPreview(c.ctx, body.Port, body.With, lifetime)
		preview.URL, _ = c.PreviewURL(preview.ID)
		return preview, err
	})
}

func (c *call) removePreview(none) (none, error) {
	return none{}, c.caller.RemovePreview(c.r.PathValue("id"))
}

func (c *call) reload(none) (workspace.Reloaded, error) { return c.caller.ReloadConfig(c.ctx) }
