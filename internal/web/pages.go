package web

import (
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
)

// bundle has only a placeholder in dist until `make` has run.
//
//go:embed page.html all:dist
var bundle embed.FS

type pages struct {
	template *template.Template
	assets   fs.FS
	bundled  bool
	// version changes with the bundle, so that browsers may keep it.
	version string
}

func loadPages(files fs.FS) (p *pages, err error) {
	p = &pages{}
	if p.template, err = template.ParseFS(files, "page.html"); err != nil {
		return nil, err
	}
	if p.assets, err = fs.Sub(files, "dist"); err != nil {
		return nil, err
	}
	sum := sha256.New()
	for _, name := range []string{"app.js", "app.css", "theme.js"} {
		data, err := fs.ReadFile(p.assets, name)
		p.bundled = err == nil
		sum.Write(data)
	}
	p.version = fmt.Sprintf("%x", sum.Sum(nil)[:8])
	return p, nil
}

// page is what page.html shows. With a Name the script draws it; otherwise it is only a Title and a Message.
type page struct {
	Name, Title, Workspace string
	User                   string
	Role                   identity.Role

	Message string
	// SignIn adds how to get a link.
	SignIn bool
	// Next is whom a link would sign in, in the place of User.
	Next string

	Version, Nonce string
}

func (s *Server) routePages(mux *http.ServeMux) {
	for path, p := range map[string]page{
		"/dashboard":                            {Name: "workspaces", Title: "Overview"},
		"/dashboard/workspaces/{name}/terminal": {Name: "workspace"},
		"/dashboard/workspaces/{name}/timeline": {Name: "timeline"},
		"/dashboard/workspaces/{name}/settings": {Name: "settings"},
		"/dashboard/account":                    {Name: "account", Title: "Agents and credentials"},
		"/dashboard/terminals":                  {Name: "terminals", Title: "Terminals"},
		"/dashboard/inbox":                      {Name: "inbox", Title: "Inbox"},
		"/dashboard/audit":                      {Name: "audit", Title: "Audit trail"},
	} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { s.servePage(w, r, p) })
	}
	for _, path := range []string{"/{$}", "/dashboard/{$}", "/dashboard/workspaces"} {
		mux.Handle("GET "+path, http.RedirectHandler("/dashboard", http.StatusSeeOther))
	}
	mux.HandleFunc("GET /dashboard/workspaces/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.URL.EscapedPath()+"/terminal", http.StatusSeeOther)
	})
	mux.HandleFunc("GET /login", s.login)
	mux.HandleFunc("POST /login", s.login)
	mux.HandleFunc("GET /preview/{id}", s.handOver)
	mux.HandleFunc("GET /assets/{file}", s.pages.serveAsset)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		s.pages.turnAway(w, failuref(http.StatusNotFound, "there is no page at this address"), "Not found")
	})
}

func (s *Server) servePage(w http.ResponseWriter, r *http.Request, p page) {
	bearer, err := s.visitor(r)
	if err != nil {
		s.pages.turnAway(w, err, "Sign in")
		return
	}
	switch p.Name {
	case "audit":
		_, err = bearer.Caller.AuditDir()
	case "workspace", "timeline", "settings":
		if p.Workspace, err = names.Parse(r.PathValue("name")); err != nil {
			err = failuref(http.StatusNotFound, "%v", err)
		} else {
			p.Title = p.Workspace
			_, err = bearer.Caller.Sessions(p.Workspace, false)
		}
	}
	if err != nil {
		s.pages.turnAway(w, err, "Not available")
		return
	}
	p.User, p.Role = bearer.Token.User, bearer.Role
	s.pages.render(w, http.StatusOK, p)
}

func (p *pages) turnAway(w http.ResponseWriter, err error, title string) {
	problem := describe(err)
	// The page has its own words on how to sign in.
	message, signIn := problem.Message, problem.status == http.StatusUnauthorized
	if signIn {
		message, _, _ = strings.Cut(message, "; ")
	}
	p.render(w, problem.status, page{Title: title, Message: message, SignIn: signIn})
}

func (p *pages) render(w http.ResponseWriter, status int, shown page) {
	if !p.bundled {
		http.Error(w, "This berth was built without the dashboard's pages. `make build` includes them.\n"+
			"The HTTP API works: see /api/v1/openapi.json.", http.StatusNotImplemented)
		return
	}
	shown.Version, shown.Nonce = p.version, rand.Text()
	allowed := policy + " 'nonce-" + shown.Nonce + "'"
	if shown.Next != "" {
		allowed = strings.Replace(allowed, "form-action 'none'", "form-action 'self'", 1)
	}
	w.Header().Set("Content-Security-Policy", allowed)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = p.template.Execute(w, shown) // fails only if the client has gone
}

func (p *pages) serveAsset(w http.ResponseWriter, r *http.Request) {
	// A font has its hash in its name.
	if name := r.PathValue("file"); r.URL.Query().Get("v") == p.version || strings.HasSuffix(name, ".woff2") {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, p.assets, r.PathValue("file"))
}
