package helper

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/proxyenv"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/rawfd"
)

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// listenForProxy opens a port of the private loopback for the server's proxy to accept on, and returns
// env with the variables that announce it. A port for each launch tells the proxy whom it refuses.
func listenForProxy(env []string) (fd int, _ []string, err error) {
	if fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return -1, nil, err
	}
	var address unix.Sockaddr = &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}
	if err = unix.Bind(fd, address); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err == nil {
		address, err = unix.Getsockname(fd)
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, nil, err
	}
	port := strconv.Itoa(address.(*unix.SockaddrInet4).Port)
	for i, variable := range env {
		if strings.HasPrefix(variable, proxyenv.Java+"=") {
			env[i] += proxyenv.JavaOptions(port)
		}
	}
	for _, name := range proxyenv.Names() {
		env = append(env, name+"="+proxyenv.Address(port))
	}
	return fd, env, nil
}

// offerSockets returns a socket on which the server can ask, by an address family's number, for a TCP socket of this
// network. The server binds or connects that itself, and so needs no way into the namespace.
func offerSockets() (theirs int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	go func() {
		server, family := socket(pair[0]), make([]byte, 1)
		for {
			if _, err := server.Read(family); err != nil {
				return
			}
			if fd, err := unix.Socket(int(family[0]), unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
				_ = message.Send(server, nil)
			} else {
				_ = message.Send(server, nil, fd)
				rawfd.Close(fd)
			}
		}
	}()
	return pair[1], nil
}
