//go:build unix

package machine

import (
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/proxyenv"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/scratch"
)

// Terms are what a tier can give its commands.
type Terms struct {
	Home     string // as they name it
	Account  bool   // they have one of their own, which names that HOME
	Overlays bool   // the host's caches are copy-on-write

	Proxied     bool   // they may get a proxy
	HostsListed bool   // they can download without asking
	Bypass      string // the value of NO_PROXY
}

// Furnish prepares HOME for commands, and returns their variables.
func (m *Machine) Furnish(terms Terms) (host.Env, error) {
	carried, files := m.carried(terms)
	m.furnishing.Lock()
	defer m.furnishing.Unlock()
	m.furniture = files
	if err := scratch.Furnish(m.Home, files); err != nil {
		return nil, domain.Unavailable.Wrapf(err, "the commands' home in the state directory cannot be prepared; free some space there, or set MCP_SANDBOX_STATE_DIR")
	}
	env := host.NewEnv(string(m.Shell))
	env.Set(slices.Concat(m.search.Env, carried)...)
	if terms.Proxied {
		env.Set("NO_PROXY="+terms.Bypass, "no_proxy="+terms.Bypass, "NODE_USE_ENV_PROXY=1")
	}
	env.Set(host.Passed(m.options.PassEnv)...)
	if terms.Proxied { // each launch adds the port
		env[proxyenv.Java] = strings.TrimSpace(env[proxyenv.Java] +
			" -Daether.connector.http.useSystemProperties=true -Dhttp.nonProxyHosts=" + strings.ReplaceAll(terms.Bypass, ",", "|"))
	}
	for name := range env {
		if isReserved(name, terms.Proxied) {
			delete(env, name)
		}
	}
	return env, nil
}

// KeepFurnished comes before each command, since any server on the root may have emptied HOME.
func (m *Machine) KeepFurnished() {
	m.furnishing.Lock()
	defer m.furnishing.Unlock()
	if len(m.furniture) > 0 && !scratch.IsFurnished(m.Home) {
		_ = scratch.Furnish(m.Home, m.furniture) // without it, tools only miss the caches
	}
}

// carried returns the variables and the files in HOME that give commands the user's registries, certificates and caches.
func (m *Machine) carried(terms Terms) (env []string, files []message.File) {
	env, files = m.Caches.Settings()
	env, files = slices.Concat(env, m.certificateEnv), slices.Concat(files, m.certificates.Files)
	// With a network, a tool does better with a cache of its own than with one that it cannot add to.
	if terms.Overlays || !terms.HostsListed {
		pointers, pointing := m.Caches.Pointers(terms.Overlays)
		env, files = append(env, pointers...), append(files, pointing...)
	}
	if terms.Overlays {
		_, cargo := m.Caches.CargoHome(terms.Home)
		env = append(env, cargo...)
	}
	if !terms.Account {
		env = append(env, "MAVEN_OPTS=-Duser.home="+terms.Home) // the JVM would ask /etc/passwd
	}
	for i, variable := range env {
		env[i] = strings.NewReplacer("=~/", "="+terms.Home+"/", ":~/", ":"+terms.Home+"/").Replace(variable)
	}
	return env, files
}

// isReserved reports whether a variable is set later on, so that passing it would give it two values.
func isReserved(name string, proxied bool) bool {
	isProxy := slices.Contains(proxyenv.Names(), strings.ToUpper(name))
	return proxied && isProxy || strings.HasPrefix(name, "GIT_CONFIG_") || name == "GIT_OPTIONAL_LOCKS"
}
