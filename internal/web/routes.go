package web

import (
	_ "embed" // openapi.json
	"net/http"
	"reflect"
	"strings"
	"time"
)

const apiPrefix = "/api/v1"

//go:embed openapi.json
var openAPI []byte

// none is the body of a request or an answer that has none.
type none struct{}

// route is one operation of openapi.json, which a test compares it with.
type route struct {
	method, path string
	body, result reflect.Type
	// held is for a request that may last; see call.hold.
	held  bool
	serve func(*call) (any, error)
}

func get[Result any](path string, serve func(*call) (Result, error)) route {
	return act(http.MethodGet, path, func(c *call, _ none) (Result, error) { return serve(c) })
}

func post[Body, Result any](path string, serve func(*call, Body) (Result, error)) route {
	return act(http.MethodPost, path, serve)
}

func remove[Result any](path string, serve func(*call, none) (Result, error)) route {
	return act(http.MethodDelete, path, serve)
}

func act[Body, Result any](method, path string, serve func(*call, Body) (Result, error)) route {
	return route{method: method, path: path, body: reflect.TypeFor[Body](), result: reflect.TypeFor[Result](), serve: func(c *call) (any, error) {
		var body Body
		if err := c.decode(&body); err != nil {
			return nil, err
		}
		return serve(c, body)
	}}
}

// upload is a PUT whose handler reads the body itself, however long that is.
func upload[Result any](path string, serve func(*call) (Result, error)) route {
	return route{method: http.MethodPut, path: path, body: reflect.TypeFor[none](), result: reflect.TypeFor[Result](), serve: func(c *call) (any, error) {
		return serve(c)
	}}
}

func held(r route) route {
	r.held = true
	return r
}

func routes() []route {
	return []route{
		get("/me", (*call).me),
		post("/sign-out", (*call).signOut),
		get("/workspaces", (*call).workspaces),
		get("/workspaces/{name}/history", (*call).history),
		get("/workspaces/{name}/credentials", (*call).credentials),
		held(get("/workspaces/{name}/checkpoints", (*call).checkpoints)),
		held(post("/workspaces/{name}/checkpoints", (*call).addCheckpoint)),
		held(remove("/workspaces/{name}/checkpoints/{checkpoint}", (*call).removeCheckpoint)),
		held(get("/workspaces/{name}/diff", (*call).diff)),
		held(post("/workspaces/{name}/undo", (*call).undo)),
		held(post("/workspaces/{name}/restore", (*call).restore)),
		held(post("/workspaces/{name}/fork", (*call).fork)),
		held(get("/workspaces/{name}/files", (*call).getFile)),
		held(upload("/workspaces/{name}/files", (*call).putFile)),
		held(post("/workspaces", (*call).createWorkspace)),
		held(remove("/workspaces/{name}", (*call).deleteWorkspace)),
		act(http.MethodPut, "/workspaces/{name}/shares/{user}", (*call).share),
		remove("/workspaces/{name}/shares/{user}", (*call).share),
		get("/workspaces/{name}/network", (*call).hosts),
		held(post("/workspaces/{name}/network", (*call).allowHost)),
		remove("/workspaces/{name}/network/{host}", (*call).removeHost),
		get("/workspaces/{name}/denied", (*call).denied),
		held(post("/workspaces/{name}/packages", (*call).install)),
		remove("/workspaces/{name}/packages/{package}", (*call).forgetPackage),
		post("/workspaces/{name}/previews", (*call).addPreview),
		get("/previews", (*call).previews),
		remove("/previews/{id}", (*call).removePreview),
		get("/templates", (*call).templates),
		get("/users", (*call).users),
		post("/users", (*call).addUser),
		act(http.MethodPatch, "/users/{name}", (*call).setUser),
		remove("/users/{name}", (*call).removeUser),
		post("/users/{name}/keys", (*call).addKey),
		remove("/users/{name}/keys", (*call).removeKey),
		get("/credentials", (*call).ownCredentials),
		act(http.MethodPut, "/credentials/{name}", (*call).setCredential),
		remove("/credentials/{name}", (*call).removeCredential),
		held(post("/config/reload", (*call).reload)),
		held(get("/report", (*call).report)),
		get("/sessions", (*call).sessions),
		held(post("/sessions", (*call).start)),
		get("/sessions/{id}", (*call).sessionStatus),
		remove("/sessions/{id}", (*call).closeSession),
		get("/sessions/{id}/read", (*call).read),
		held(get("/sessions/{id}/log", (*call).wholeLog)),
		get("/sessions/{id}/screen", (*call).screen),
		held(get("/sessions/{id}/output", (*call).output)),
		held(get("/sessions/{id}/wait", (*call).wait)),
		held(get("/sessions/{id}/attach", (*call).attach)),
		post("/sessions/{id}/write", (*call).write),
		post("/sessions/{id}/resize", (*call).resize),
		post("/sessions/{id}/signal", (*call).signal),
		held(post("/sessions/{id}/request-input", (*call).requestInput)),
		get("/socket", (*call).probe),
		get("/inbox", (*call).inbox),
		post("/inbox/{id}/approve", (*call).approve),
		post("/inbox/{id}/deny", (*call).deny),
		post("/inbox/{id}/answer", (*call).answerPrompt),
		get("/audit", (*call).trail),
		get("/audit/who", (*call).who),
		get("/audit/state", (*call).trailState),
		get("/audit/verify", (*call).verify),
	}
}

func (s *Server) routeAPI(mux *http.ServeMux) {
	methods := map[string][]string{}
	for _, route := range routes() {
		methods[route.path] = append(methods[route.path], route.method)
		mux.HandleFunc(route.method+" "+apiPrefix+route.path, func(w http.ResponseWriter, r *http.Request) {
			if err := s.serve(route, w, r); err != nil {
				fail(w, err)
			}
		})
	}
	for path, allowed := range methods {
		mux.HandleFunc(apiPrefix+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			fail(w, failuref(http.StatusMethodNotAllowed, "this path takes only %s", strings.Join(allowed, " or ")))
		})
	}
	mux.HandleFunc("GET "+apiPrefix+"/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(openAPI)
	})
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		fail(w, failuref(http.StatusNotFound, "there is no such path; see /api/v1/openapi.json"))
	})
}

func (s *Server) serve(route route, w http.ResponseWriter, r *http.Request) error {
	s.work.Add(1)
	defer s.work.Done()
	bearer, err := s.authenticate(r)
	if err != nil {
		return err
	}
	c := &call{Server: s, w: w, r: r, ctx: r.Context(), bearer: bearer, caller: bearer.Caller, status: http.StatusOK}
	if route.held {
		release, err := c.hold()
		if err != nil {
			return err
		}
		defer release()
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // under HTTP/2 it would end the wait
	}
	switch result, err := route.serve(c); {
	case err != nil:
		return err
	case c.status == 0:
	case result == none{}:
		allowWrites(w, writePatience)
		w.WriteHeader(http.StatusNoContent)
	default:
		answer(w, c.status, result)
	}
	return nil
}
