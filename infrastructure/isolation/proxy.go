package isolation

import "net"

// Serve has a proxy answer one launch until l is closed, and honour that launch's Granted if it can.
func Serve(proxy Proxy, l net.Listener, refused func(host string), granted func(host string) bool) {
	if granting, ok := proxy.(GrantingProxy); ok && granted != nil {
		granting.ServeGranted(l, refused, granted)
		return
	}
	proxy.Serve(l, refused)
}
