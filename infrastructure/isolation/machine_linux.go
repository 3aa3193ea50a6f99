//go:build amd64 || arm64

package isolation

import (
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/host"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/scratch"
)

// fromMachine returns the variables and the files in HOME that give commands the user's registries, certificates and caches.
func (s *site) fromMachine(namespaces, overlays bool) (env []string, files []message.File) {
	env, files = s.caches.Settings()
	env, files = slices.Concat(env, s.certificateEnv), slices.Concat(files, s.certificates.Files)
	// With a network, a tool does better with a cache of its own than with one that it cannot add to.
	if overlays || s.options.Proxy == nil || s.options.NoHostListed {
		pointers, pointing := s.caches.Pointers(overlays)
		env, files = append(env, pointers...), append(files, pointing...)
	}
	home := s.homeIn(namespaces)
	if overlays {
		_, cargo := s.caches.CargoHome(home)
		env = append(env, cargo...)
	}
	if !namespaces {
		env = append(env, "MAVEN_OPTS=-Duser.home="+home) // the JVM would ask /etc/passwd
	}
	for i, variable := range env {
		env[i] = strings.NewReplacer("=~/", "="+home+"/", ":~/", ":"+home+"/").Replace(variable)
	}
	return env, files
}

// furnish prepares HOME for the launches of a helper that has started, and returns their variables.
func (s *site) furnish(namespaces, overlays bool) (host.Env, error) {
	carried, files := s.fromMachine(namespaces, overlays)
	if err := scratch.Furnish(s.home, files); err != nil {
		scratch.Empty(s.home) // a command has put something in the way, and HOME holds only caches
		if err := scratch.Furnish(s.home, files); err != nil {
			return nil, domain.Unavailable.Wrapf(err, "the commands' home in the state directory cannot be prepared; free some space there, or set MCP_SANDBOX_STATE_DIR")
		}
	}
	env := host.NewEnv(string(s.shell))
	env.Set(slices.Concat(s.search.Env, carried)...)
	if proxy := s.options.Proxy; s.options.hasProxy(namespaces) {
		env.Set("NO_PROXY="+proxy.Bypass(), "no_proxy="+proxy.Bypass(), "NODE_USE_ENV_PROXY=1")
	}
	env.Set(host.Passed(s.options.PassEnv)...)
	if proxy := s.options.Proxy; s.options.hasProxy(namespaces) { // the helper adds the port
		env["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(env["JAVA_TOOL_OPTIONS"] +
			" -Daether.connector.http.useSystemProperties=true -Dhttp.nonProxyHosts=" + strings.ReplaceAll(proxy.Bypass(), ",", "|"))
	}
	for name := range env {
		if isReserved(name, s.options.hasProxy(namespaces)) {
			delete(env, name)
		}
	}
	return env, nil
}

// isReserved reports whether a variable is set later on, so that passing it would give it two values.
func isReserved(name string, proxied bool) bool {
	isProxy := slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, strings.ToUpper(name))
	return proxied && isProxy || strings.HasPrefix(name, "GIT_CONFIG_") || name == "GIT_OPTIONAL_LOCKS"
}

// hasProxy reports whether a command in a tier may get a network.
func (o Options) hasProxy(namespaces bool) bool {
	return o.Proxy != nil && (namespaces || !o.NoHostListed)
}
