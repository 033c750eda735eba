package container

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// acceptPause keeps a shortage of descriptors from turning into a busy loop.
const acceptPause = 100 * time.Millisecond

// SocketError is a dial or listen that failed inside the container, such as a refused connection.
type SocketError struct{ problem string }

func (e *SocketError) Error() string { return e.problem }

// stream is a TCP or Unix connection.
type stream interface {
	net.Conn
	CloseWrite() error
}

// Conn is a connection inside a container. It is closed when the container stops.
type Conn struct {
	socket    stream
	container *Container
}

func (c *Conn) Read(p []byte) (int, error)  { return c.socket.Read(p) }
func (c *Conn) Write(p []byte) (int, error) { return c.socket.Write(p) }

// CloseWrite sends the end of output, and leaves the other direction open.
func (c *Conn) CloseWrite() error { return c.socket.CloseWrite() }

// RemoteAddr is the other end's address inside the container.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }

// Close is safe twice.
func (c *Conn) Close() error {
	c.container.disown(c.socket)
	return c.socket.Close()
}

// Dial connects inside the container, as the workspace's user. network is "tcp" or "unix".
func (c *Container) Dial(network, address string) (*Conn, error) {
	a, err := c.call(wire.Call{Op: wire.Dial, Network: network, Address: []byte(address)})
	if err != nil {
		return nil, err
	}
	if len(a.fds) != 1 {
		wire.CloseAll(a.fds)
		return nil, errors.New("the relay sent no connection")
	}
	socket, err := fromDescriptor(a.fds[0], net.FileConn)
	if err != nil {
		return nil, err
	}
	return c.newConn(socket)
}

func (c *Container) newConn(conn net.Conn) (*Conn, error) {
	socket, ok := conn.(stream)
	if !ok || !c.own(socket) {
		conn.Close()
		return nil, ErrStopped
	}
	return &Conn{socket, c}, nil
}

// fromDescriptor takes over fd.
func fromDescriptor[T any](fd int, convert func(*os.File) (T, error)) (T, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	return convert(file)
}

// Listener accepts connections inside a container.
type Listener struct {
	container *Container
	sockets   []net.Listener
	// unlink is the call that removes a Unix socket's file.
	unlink wire.Call
	once   sync.Once
	done   chan struct{}
}

// Listen listens inside the container, as the workspace's user, and passes each
// connection to handle, which must not block. A TCP listener is always on loopback.
func (c *Container) Listen(network, address string, handle func(*Listener, *Conn)) (*Listener, error) {
	call := wire.Call{Op: wire.Listen, Network: network, Address: []byte(address)}
	a, err := c.call(call)
	if err != nil {
		return nil, err
	}
	call.Op, call.Inode = wire.Unlink, a.Inode
	l := &Listener{container: c, unlink: call, done: make(chan struct{})}
	for _, fd := range a.fds {
		socket, convertErr := fromDescriptor(fd, net.FileListener)
		if convertErr != nil {
			err = convertErr
			continue
		}
		l.sockets = append(l.sockets, socket)
		if !c.own(socket) {
			err = ErrStopped
		}
	}
	if len(a.fds) == 0 {
		err = errors.New("the relay sent no listener")
	}
	if err != nil {
		l.closeSockets()
		return nil, err
	}
	var accepting sync.WaitGroup
	for _, socket := range l.sockets {
		accepting.Go(func() { l.accept(socket, handle) })
	}
	go func() {
		accepting.Wait()
		close(l.done)
	}()
	return l, nil
}

func (l *Listener) accept(socket net.Listener, handle func(*Listener, *Conn)) {
	for {
		accepted, err := socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
		} else if conn, err := l.container.newConn(accepted); err == nil {
			handle(l, conn)
		}
	}
}

// Port is the TCP port that was bound.
func (l *Listener) Port() int {
	if address, ok := l.sockets[0].Addr().(*net.TCPAddr); ok {
		return address.Port
	}
	return 0
}

// Done is closed when the listener is, by Close or because the container stopped.
func (l *Listener) Done() <-chan struct{} { return l.done }

// Close stops listening and removes a Unix socket's file. Accepted connections go on.
func (l *Listener) Close() {
	l.once.Do(func() {
		if l.unlink.Inode != 0 { // while the socket is open, no other file can have its inode
			a, _ := l.container.call(l.unlink)
			wire.CloseAll(a.fds)
		}
		l.closeSockets()
		<-l.done
	})
}

func (l *Listener) closeSockets() {
	for _, socket := range l.sockets {
		l.container.disown(socket)
		socket.Close()
	}
}

// own has a socket closed when the container stops, since it would keep the
// network namespace alive. It returns false if that has happened.
func (c *Container) own(socket io.Closer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sockets != nil {
		c.sockets[socket] = true
	}
	return c.sockets != nil
}

func (c *Container) disown(socket io.Closer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sockets, socket)
}
