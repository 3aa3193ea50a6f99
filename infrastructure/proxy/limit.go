package proxy

import (
	"net"
	"sync"
)

// limited is a listener that hangs up on connections past maxConnections. Making them wait instead
// would keep Accept from seeing that the listener has been closed.
type limited struct {
	net.Listener
	slots chan struct{}
}

func limit(l net.Listener) net.Listener { return limited{l, make(chan struct{}, maxConnections)} }

func (l limited) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			return &counted{conn, sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			conn.Close()
		}
	}
}

type counted struct {
	net.Conn
	release func()
}

func (c *counted) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *counted) CloseWrite() error { return closeWrite(c.Conn) }

// closeWrite tells the other end that no more is coming, and still listens to it where conn can.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
