package port

import "context"

// Forker is an Isolator that lets a sealed process fork, so that a program which is slow to start starts only once.
type Forker interface {
	// StartParent is Start for a Sealed launch without a Stdin, except that the process may have children. So it must
	// run no code that is not trusted, make itself not dumpable, and have each fork take on the ForkTerms before that
	// runs any. The parent and its forks share the launch's limits, and end together.
	StartParent(ctx context.Context, launch Launch) (Parent, error)
}

// Parent is a sealed process that forks. Its standard input is a Unix socket.
type Parent interface {
	Process

	// Terms returns what keeps its forks apart.
	Terms() ForkTerms

	// Send writes a short message to its standard input, with copies of the files' descriptors.
	Send(message []byte, files ...Descriptor) error
}

// Descriptor is an open file of the system's.
type Descriptor interface{ Fd() uintptr }

// ForkTerms is what a Parent has to uphold itself.
type ForkTerms struct {
	// Filter is the seccomp program with which a fork gives up children, and every hold on its parent.
	// The fork first puts its process number wherever the program holds the bytes of Self.
	Filter, Self []byte

	// Writable are all the directories in which a fork could leave something for the next.
	Writable []string
}
