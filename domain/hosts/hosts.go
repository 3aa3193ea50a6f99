// Package hosts decides which hosts and addresses commands may reach.
package hosts

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const localhost = "localhost"

// Target is a host and a port, in the one spelling that is both checked and connected to.
type Target struct {
	host string // a name in lower case without a final dot, or an address in canonical form
	port uint16
}

// NewTarget parses a name or an IP address without brackets, and a port. It fails with InvalidArgument.
func NewTarget(host, port string) (Target, error) {
	number, ok := parsePort(port)
	if !ok {
		return Target{}, domain.InvalidArgument.Errorf("the port must be a number from 1 to 65535")
	}
	canonical, ok := parseHost(host)
	if !ok {
		return Target{}, domain.InvalidArgument.Errorf("the host is neither a domain name nor an IP address")
	}
	return Target{canonical, number}, nil
}

// ParseTarget reads what String wrote.
func ParseTarget(text string) (target Target, ok bool) {
	host, port, _ := cutPort(text)
	target, err := NewTarget(host, port)
	return target, err == nil
}

// MayBePublic reports whether the target is a public address, or a name that a resolver would be asked about.
func (t Target) MayBePublic() bool {
	return !slices.ContainsFunc(t.Addresses(), func(address netip.Addr) bool { return !isPublic(address) })
}

// Host returns the name or address.
func (t Target) Host() string { return t.host }

// Port returns the port.
func (t Target) Port() uint16 { return t.port }

// String returns host:port, which is also a pattern that allows the target.
func (t Target) String() string {
	if strings.Contains(t.host, ":") {
		return "[" + t.host + "]:" + strconv.Itoa(int(t.port))
	}
	return t.host + ":" + strconv.Itoa(int(t.port))
}

// Addresses returns what the target stands for without asking a resolver: nothing, for most names.
func (t Target) Addresses() []netip.Addr {
	if t.host == localhost {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	if address, err := netip.ParseAddr(t.host); err == nil {
		return []netip.Addr{address}
	}
	return nil
}

func parsePort(text string) (uint16, bool) {
	number, err := strconv.ParseUint(text, 10, 16)
	return uint16(number), err == nil && number != 0
}

func parseHost(host string) (string, bool) {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String(), address.Zone() == ""
	}
	host = strings.TrimSuffix(host, ".")
	labels := strings.Split(host, ".")
	if len(host) > 253 || slices.ContainsFunc(labels, badLabel) {
		return "", false
	}
	// Some resolvers read 127.1 and 0x7f000001 as addresses, so a name may not end in a number.
	last := strings.ToLower(labels[len(labels)-1])
	numeric := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x")
	return strings.ToLower(host), !numeric
}

func badLabel(label string) bool {
	return label == "" || len(label) > 63 || label[0] == '-' || strings.ContainsFunc(label, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_", r)
	})
}

// List is the hosts that the owner allows. The zero value allows nothing.
type List struct{ patterns []pattern }

type pattern struct {
	host       string
	subdomains bool     // it matches names beneath host, and not host itself
	ports      []uint16 // nil is every port
}

// Parse reads patterns: example.com, *.example.com, 192.0.2.1 or [2001:db8::1], each with an optional
// :port or :*. One without a port allows 80 and 443. It fails with InvalidArgument.
func Parse(patterns []string) (List, error) {
	var list List
	for _, text := range patterns {
		parsed, problem := parsePattern(strings.TrimSpace(text))
		if problem != "" {
			return List{}, domain.InvalidArgument.Errorf(
				"%.100q is not a host pattern: %s; write example.com, *.example.com, example.com:8080 or an IP address", text, problem)
		}
		list.patterns = append(list.patterns, parsed)
	}
	return list, nil
}

func parsePattern(text string) (p pattern, problem string) {
	if strings.ContainsAny(text, "/@") {
		return p, "it may hold no scheme, user, path or address range"
	}
	host, port, hasPort := cutPort(text)
	switch number, ok := parsePort(port); {
	case !hasPort:
		p.ports = []uint16{80, 443}
	case ok:
		p.ports = []uint16{number}
	case port != "*":
		return p, "the port must be a number from 1 to 65535, or *"
	}
	host, p.subdomains = strings.CutPrefix(host, "*.")
	canonical, ok := parseHost(host)
	_, notAddress := netip.ParseAddr(host)
	switch {
	case strings.Contains(host, "*") || p.subdomains && notAddress == nil:
		return p, "* can only stand for the start of a name, before a dot"
	case !ok:
		return p, "a name is letters, digits and hyphens between dots (give an international one in its xn-- form)"
	}
	p.host = canonical
	return p, ""
}

func cutPort(text string) (host, port string, found bool) {
	if inner, rest, closed := strings.Cut(text, "]"); closed && strings.HasPrefix(inner, "[") {
		port, found = strings.CutPrefix(rest, ":")
		if found || rest == "" {
			return inner[1:], port, found
		}
	}
	if strings.Count(text, ":") > 1 {
		return text, "", false // IPv6 without brackets
	}
	return strings.Cut(text, ":")
}

// Empty reports whether the list allows nothing.
func (l List) Empty() bool { return len(l.patterns) == 0 }

// Allows reports whether a target is listed.
func (l List) Allows(target Target) bool {
	return slices.ContainsFunc(l.patterns, func(p pattern) bool {
		if p.ports != nil && !slices.Contains(p.ports, target.port) {
			return false
		}
		if p.subdomains {
			return strings.HasSuffix(target.host, "."+p.host)
		}
		return target.host == p.host
	})
}

// AllowsAddress reports whether a listed name may lead to this address: a public one, or one that is listed itself.
func (l List) AllowsAddress(address netip.Addr, port uint16) bool {
	address = address.Unmap()
	return isPublic(address) || l.Allows(Target{address.String(), port})
}

// PrivateLoopback returns the spellings of the loopback that mean the sandbox's own. A spelling that is
// listed means the host's instead, and so has to go through the proxy.
func (l List) PrivateLoopback() []string {
	return slices.DeleteFunc([]string{localhost, "127.0.0.1", "::1", "0.0.0.0"}, func(host string) bool {
		return slices.ContainsFunc(l.patterns, func(p pattern) bool { return p.host == host })
	})
}
