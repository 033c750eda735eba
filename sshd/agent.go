package sshd

import (
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/backend"
)

// agentSockets are where workspaces reach their clients' SSH agents. Each is named for the connection whose
// sessions have it in SSH_AUTH_SOCK. A later connection that attaches to one of those can serve it too.
type agentSockets struct {
	mu  sync.Mutex
	all map[string]*agentSocket
}

// agentSocket lasts while it has a server.
type agentSocket struct {
	// turn is held while listener is opened or closed.
	turn     chan struct{}
	listener backend.Listener

	// The mutex of agentSockets guards these. The last of servers answers: an earlier one may have lost its link unnoticed.
	servers []*agentServer
	// users counts the servers, and those who are about to come or go.
	users int
}

// agentServer is one connection's offer of its client's agent.
type agentServer struct {
	connection *connection
	conn       *ssh.ServerConn
}

// serve makes the client's agent answer at the socket of a connection in its workspace, until release is called.
func (a *agentSockets) serve(name string, server *agentServer) (release func(), err error) {
	socket := a.use(name)
	socket.turn <- struct{}{}
	defer func() { <-socket.turn }()
	if socket.listener == nil || isClosed(socket.listener.Done()) { // the workspace has stopped since
		socket.listener, err = server.connection.login.ListenForAgent(name, func(_ backend.Listener, inside backend.Conn) { a.answer(socket, inside) })
	}
	if err != nil {
		a.forget(name, socket)
		return nil, err
	}
	a.change(func() { socket.servers = append(socket.servers, server) })
	return func() { a.withdraw(name, socket, server) }, nil
}

func (a *agentSockets) withdraw(name string, socket *agentSocket, server *agentServer) {
	socket.turn <- struct{}{}
	defer func() { <-socket.turn }()
	defer a.forget(name, socket)
	a.change(func() {
		socket.servers = slices.DeleteFunc(socket.servers, func(s *agentServer) bool { return s == server })
	})
	if a.latest(socket) == nil && socket.listener != nil {
		socket.listener.Close()
		socket.listener = nil
	}
}

func (a *agentSockets) answer(socket *agentSocket, inside backend.Conn) {
	if server := a.latest(socket); server != nil {
		server.connection.toClient(server.conn, "auth-agent@openssh.com", nil, inside)
	} else {
		inside.Close()
	}
}

func (a *agentSockets) change(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *agentSockets) latest(socket *agentSocket) *agentServer {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(socket.servers) == 0 {
		return nil
	}
	return socket.servers[len(socket.servers)-1]
}

func (a *agentSockets) use(name string) *agentSocket {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.all[name] == nil {
		a.all[name] = &agentSocket{turn: make(chan struct{}, 1)}
	}
	a.all[name].users++
	return a.all[name]
}

func (a *agentSockets) forget(name string, socket *agentSocket) {
	a.mu.Lock()
	defer a.mu.Unlock()
	socket.users--
	if socket.users == 0 {
		delete(a.all, name)
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// forwardAgent makes sure of the connection's own socket, which it serves for as long as it lasts.
func (c *connection) forwardAgent(conn *ssh.ServerConn) error {
	release, err := c.server.agents.serve(c.login.Connection(), &agentServer{c, conn})
	if err != nil {
		return err
	}
	earlier, ok := c.listeners.putAgent(release)
	if earlier != nil {
		earlier()
	}
	if !ok {
		release()
		return errEnded
	}
	return nil
}
