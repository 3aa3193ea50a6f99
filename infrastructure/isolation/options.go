// Package isolation starts processes that the kernel confines, with no other program to install.
//
// The confining is done by a helper, which is the running binary executed again. It takes over while
// packages are initialised, so a program that imports this package has nothing to call in main.
// docs/security.md says what each tier upholds.
package isolation

import (
	"context"
	"net"
)

// Options are an Isolator's settings. A limit of 0 is its default.
type Options struct {
	Root     string // canonical
	StateDir string // this root's; the commands' HOME is kept in it
	Tier     string // namespaces or landlock; anything else takes the strongest that works

	OtherRoots []string // canonical; the assistant can write there too, so nothing is taken from them

	MemoryLimit  int64 // bytes, of a command and all its descendants
	MaxProcesses int   // likewise, threads included
	ScratchLimit int64 // bytes in HOME, and bytes in a command's temporary directories

	PassEnv   []string // names of variables; * matches any text
	ReadPaths []string // absolute host paths
	Proxy     Proxy    // nil is no network
	// NoHostListed says that the Proxy is only for launches with Granted, in a tier that can have one.
	NoHostListed bool

	Caches      []string // some of domain.CacheTools
	WorktreeGit GitAccess

	PublishPorts, HostPorts []int
	Forwarder               Forwarder // needed if there are any

	ReadOnly bool // the policy allows no write, so its commands get a HOME that no writing command uses
	OneShot  bool // one command is expected, so nothing is prepared for the next

	// Audience stands for what commands may read. Only those of one audience share a HOME, since one can leave there what it has read.
	Audience string
}

// GitAccess is what commands may do in the repository of a root that is a linked work tree.
type GitAccess uint8

// The kinds of GitAccess.
const (
	GitOff GitAccess = iota
	GitRead
	GitWrite
)

// Forwarder carries connections between the host's loopback and that of commands.
type Forwarder interface {
	// Forward joins each connection of l to one from dial, until l is closed. inward says that they come from the host.
	Forward(l net.Listener, inward bool, dial func(context.Context) (net.Conn, error))
}

// Proxy is a command's way to the hosts that it may reach. To honour a launch's Granted, it also needs the method
//
//	ServeGranted(l net.Listener, refused func(host string), granted func(host string) bool)
type Proxy interface {
	// Serve answers a command's connections until l is closed, and tells which hosts it refuses.
	Serve(l net.Listener, refused func(host string))

	// Bypass returns the value of NO_PROXY.
	Bypass() string
}
