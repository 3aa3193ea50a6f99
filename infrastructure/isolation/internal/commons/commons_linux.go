// Package commons lets the processes that work on one root find each other's helpers, so that their commands can share a
// loopback and /tmp. Each process still has a helper of its own, and the kernel keeps what they share until the last has gone.
//
// A member is a file that names a helper and its namespaces. It counts for as long as its process keeps it locked.
package commons

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	memberPrefix = "member-"
	serverSuffix = "-server"

	// patience bounds the wait for another process to start its helper. One that has been suspended would never finish.
	patience = 3 * time.Second
)

// Register is the list of members, locked, so that two processes which start together find each other.
type Register struct {
	dir      string
	lock     *os.File
	isServer bool
}

// Open waits for the register in dir, on behalf of a server or of a process that runs one command.
func Open(ctx context.Context, dir string, isServer bool) (*Register, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); !tryLock(lock) && time.Since(began) < patience && ctx.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
	return &Register{dir, lock, isServer}, nil
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

// release unlocks before it closes, since a child that has been forked meanwhile has a copy of the descriptor.
func release(file *os.File) {
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
	_ = file.Close()
}

// Close lets the next process in.
func (r *Register) Close() { release(r.lock) }

// record is what a member's file says.
type record struct {
	pid      int
	id       identity
	terms    uint64
	isServer bool
}

// IsEmpty reports whether there is nobody to join, whatever the terms.
func (r *Register) IsEmpty() bool { return len(r.members()) == 0 }

// Find returns the namespaces of the oldest member with these terms, or nil. Two servers never share, since each has its
// own assistant, whose jobs would want the same ports.
func (r *Register) Find(terms uint64) *Namespaces {
	members := r.members()
	for _, member := range members {
		if member.terms != terms || r.isServer && slices.ContainsFunc(members, func(other record) bool { return other.isServer && other.id.net == member.id.net }) {
			continue
		}
		if found, err := namespacesOf(member.pid); err == nil && found.id == member.id {
			return found
		} else if err == nil {
			found.Close() // the helper has gone, and another process has its number
		}
	}
	return nil
}

// members also removes the files of those that were killed.
func (r *Register) members() (live []record) {
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), memberPrefix) {
			continue
		}
		file, err := os.Open(path.Join(r.dir, entry.Name()))
		if err != nil {
			continue
		}
		member := record{isServer: strings.HasSuffix(entry.Name(), serverSuffix)}
		if tryLock(file) {
			_ = os.Remove(file.Name())
		} else if _, err := fmt.Fscan(file, &member.pid, &member.id.user, &member.id.net, &member.id.mount, &member.terms); err == nil {
			live = append(live, member)
		}
		_ = file.Close()
	}
	return live
}

// Member is a helper that others can join.
type Member struct {
	file *os.File
	net  uint64
}

// Add makes a running helper a member. terms stands for whatever a helper must have in common with it.
func (r *Register) Add(pid int, terms uint64) (*Member, error) {
	namespaces, err := namespacesOf(pid)
	if err != nil {
		return nil, err
	}
	defer namespaces.Close()
	name := fmt.Sprintf("%s%020d-%d", memberPrefix, time.Now().UnixNano(), pid)
	if r.isServer {
		name += serverSuffix
	}
	file, err := os.OpenFile(path.Join(r.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	id := namespaces.id
	member := &Member{file, id.net}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		_, err = fmt.Fprintln(file, pid, id.user, id.net, id.mount, terms)
	}
	if err != nil {
		member.Leave()
		return nil, err
	}
	return member, nil
}

// Leave takes the member off the register. It does nothing for nil.
func (m *Member) Leave() {
	if m != nil {
		_ = os.Remove(m.file.Name())
		_ = m.file.Close()
	}
}
