//go:build unix

package machine

import "net"

// Proxy is the part of isolation.Proxy that answers connections.
type Proxy interface {
	Serve(l net.Listener, refused func(host string))
}

type grantingProxy interface {
	ServeGranted(l net.Listener, refused func(host string), granted func(host string) bool)
}

// ServeProxy has a proxy answer one launch until l is closed, and honour that launch's Granted if it can.
func ServeProxy(proxy Proxy, l net.Listener, refused func(host string), granted func(host string) bool) {
	if granting, ok := proxy.(grantingProxy); ok && granted != nil {
		granting.ServeGranted(l, refused, granted)
		return
	}
	proxy.Serve(l, refused)
}
