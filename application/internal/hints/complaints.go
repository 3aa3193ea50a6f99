package hints

import (
	"slices"
	"strconv"
	"strings"
)

// A command that complains of more than this has some other trouble.
const (
	maxLines      = 40
	maxLineLength = 2000
)

// fault is how a path failed a process.
type fault uint8

const (
	missing fault = 1 << iota
	denied
	readOnly // or pinned in place
)

// complaint is a line about a path.
type complaint struct {
	fault fault
	names []string // all in it that may be the path
}

// evidence is what a process complained of.
type evidence struct {
	paths        []complaint
	hosts        []string
	ports        []int
	noRepository bool
}

func read(output string) (e evidence) {
	lines := strings.Split(output, "\n")
	for i := len(lines) - 1; i >= 0 && len(e.paths)+len(e.hosts)+len(e.ports) < maxLines; i-- {
		line := lines[i][:min(len(lines[i]), maxLineLength)]
		lower := strings.ToLower(line)
		if fault := faultIn(lower); fault != 0 {
			e.paths = append(e.paths, complaint{fault, namesIn(line)})
		}
		if host := unresolvedIn(lower); host != "" && !slices.Contains(e.hosts, host) {
			e.hosts = append(e.hosts, host)
		}
		if says(lower, "connection refused", "econnrefused", "err_connection_refused", "failed to connect to", "can't connect to", "connection to") {
			e.ports = append(e.ports, portsIn(lower)...)
		}
		e.noRepository = e.noRepository || says(lower, "not a git repository")
	}
	return e
}

func says(line string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) })
}

func faultIn(line string) fault {
	switch {
	case says(line, "read-only file system", "erofs", "resource busy", "ebusy"):
		return readOnly
	case says(line, "permission denied", "eacces", "operation not permitted", "eperm"):
		return denied
	case says(line, "no such file", "enoent", "not found", "does not exist", "cannot find", "can't open", "cannot open"):
		return missing
	}
	return 0
}

// GitWantedToWrite reports whether git gave up with a complaint that a read-only root would cause. Its exit code may be lost in a pipeline.
func GitWantedToWrite(output string) bool {
	gaveUp := says("\n"+output, "\nfatal: ", "\nerror: ")
	return gaveUp && slices.ContainsFunc(read(output).paths, func(c complaint) bool { return c.fault != missing })
}

// namesIn cuts a line in each of the ways in which programs set a path apart, since one may hold spaces.
func namesIn(line string) (names []string) {
	cutAt := func(marks string) []string {
		return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(marks, r) })
	}
	for _, name := range slices.Concat(cutAt("'\"`‘’“”"), strings.Split(line, ": "), cutAt(" \t\r'\"`‘’“”:,;()[]<>=")) {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// unresolvedIn returns the host that a line says could not be looked up.
func unresolvedIn(line string) string {
	for _, phrase := range []string{
		"could not resolve host", "unable to resolve host address", "failed to resolve", "failure resolving", "unknownhostexception",
		"unknown host", "eai_again", "enotfound", "dial tcp: lookup", "could not translate host name",
	} {
		for _, rest := range strings.Split(line, phrase)[1:] {
			rest = strings.TrimLeft(strings.TrimPrefix(rest, "name"), ": '\"‘")
			host := rest[:len(rest)-len(strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz0123456789.-"))]
			if host = strings.Trim(host, "."); strings.Contains(host, ".") && !strings.HasPrefix(rest[len(host):], "/") && !strings.HasPrefix(rest[len(host):], "@") {
				return host
			}
		}
	}
	return ""
}

// portsIn returns the ports that a line names on the loopback.
func portsIn(line string) (ports []int) {
	if !says(line, "localhost", "127.0.0.1", "::1", "0.0.0.0") {
		return nil
	}
	for _, rest := range strings.Split(strings.NewReplacer("port ", ":", "port=", ":", "', ", ":").Replace(line), ":")[1:] {
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		if port, err := strconv.Atoi(digits); err == nil {
			ports = append(ports, port)
		}
	}
	return ports
}
