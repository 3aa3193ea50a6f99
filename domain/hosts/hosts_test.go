package hosts_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/hosts"
)

func parse(t *testing.T, patterns ...string) hosts.List {
	list, err := hosts.Parse(patterns)
	require.NoError(t, err)
	return list
}

func TestAllows(t *testing.T) {
	list := parse(t, " Example.ORG. ", "*.example.com", "db.test:5432", "any.test:*", "10.0.0.1", "[fd00::1]:81", "fd00::2")
	for target, want := range map[string]bool{
		"example.org 80": true, "EXAMPLE.org. 443": true, "example.org 22": false, "www.example.org 443": false,
		"a.example.com 443": true, "a.b.example.com 80": true, "example.com 443": false, "notexample.com 443": false,
		"a.example.com.test 443": false, "db.test 5432": true, "db.test 443": false, "any.test 9": true,
		"10.0.0.1 80": true, "::ffff:10.0.0.1 80": true, "10.0.0.10 80": false,
		"fd00:0::1 81": true, "fd00::1 80": false, "fd00::2 443": true,
	} {
		host, port, _ := strings.Cut(target, " ")
		parsed, err := hosts.NewTarget(host, port)
		require.NoError(t, err, target)
		assert.Equal(t, want, list.Allows(parsed), target)
		assert.False(t, hosts.List{}.Allows(parsed))
	}
}

func TestMalformedPatternsNameTheirFault(t *testing.T) {
	for fault, patterns := range map[string][]string{
		"no scheme":        {"https://example.com", "example.com/a", "10.0.0.0/8", "me@example.com"},
		"the port":         {"example.com:", "example.com:0", "example.com:65536", "example.com:http", "[::1]:x"},
		"* can only":       {"*", "*example.com", "a.*.com", "*.*.com", "*.10.0.0.1"},
		"a name is letter": {"", "a b", "a..b", ".example.com", "bücher.test", "127.1", "0x7f000001", "[::1", "fe80::1%eth0"},
	} {
		for _, pattern := range patterns {
			_, err := hosts.Parse([]string{"example.com", pattern})
			require.ErrorIs(t, err, domain.InvalidArgument, pattern)
			assert.ErrorContains(t, err, fault, pattern)
		}
	}
}

func TestSpecialAddressesMustBeListed(t *testing.T) {
	for _, text := range strings.Fields(`127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1
		100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
		64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1`) {
		address := netip.MustParseAddr(text)
		assert.False(t, parse(t, "example.com").AllowsAddress(address, 443), text)
		assert.True(t, parse(t, text).AllowsAddress(address, 443), text)
		assert.False(t, parse(t, text).AllowsAddress(address, 22), text)
	}
	for _, text := range strings.Fields("11.0.0.1 172.32.0.1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2a00::1") {
		assert.True(t, hosts.List{}.AllowsAddress(netip.MustParseAddr(text), 443), text)
	}
}

func TestAListedLoopbackSpellingMeansTheHost(t *testing.T) {
	assert.Equal(t, []string{"localhost", "127.0.0.1", "::1", "0.0.0.0"}, parse(t, "example.com").PrivateLoopback())
	assert.Equal(t, []string{"localhost", "::1", "0.0.0.0"}, parse(t, "127.0.0.1:4873").PrivateLoopback())
}

func FuzzTarget(f *testing.F) {
	f.Add("Example.com.", "443")
	f.Add("::ffff:1.2.3.4", "080")
	f.Fuzz(func(t *testing.T, host, port string) {
		_, _ = hosts.Parse([]string{host})
		if target, err := hosts.NewTarget(host, port); err == nil {
			require.True(t, parse(t, target.String()).Allows(target))
		}
	})
}
