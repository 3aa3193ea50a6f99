//go:build unix

package srt

import (
	"net"
	"os"
	"sync"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/machine"
)

// serveProxy answers on a library's port for one process.
func (i *Isolator) serveProxy(l *library, p *process, granted func(host string) bool) (stop func()) {
	if l.proxy == nil {
		return func() {}
	}
	_ = l.proxy.SetDeadline(time.Time{})
	lent := lentListener{l.proxy}
	var serving sync.WaitGroup
	serving.Go(func() { machine.ServeProxy(i.options.Proxy, lent, p.refused.Add, granted) })
	return func() {
		_ = lent.Close()
		serving.Wait()
	}
}

// lentListener is a listener that its borrower can close, while it keeps its port for the next.
type lentListener struct{ *net.TCPListener }

func (l lentListener) Accept() (net.Conn, error) {
	conn, err := l.TCPListener.Accept()
	if os.IsTimeout(err) {
		return nil, net.ErrClosed
	}
	return conn, err
}

func (l lentListener) Close() error { return l.SetDeadline(time.Unix(1, 0)) }
