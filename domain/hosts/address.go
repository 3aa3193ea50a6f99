package hosts

import (
	"net/netip"
	"slices"
	"sync"
)

// special holds the ranges that are not the public internet, beyond those that netip knows by name.
var special = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8",                                         // this network
		"100.64.0.0/10",                                     // carrier-grade NAT, and VPNs
		"168.63.129.16/32",                                  // Azure's platform services
		"192.0.0.0/24",                                      // protocol assignments
		"192.88.99.0/24",                                    // 6to4 relays
		"198.18.0.0/15",                                     // benchmarking
		"240.0.0.0/4",                                       // reserved
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", // documentation
		"2001:db8::/32", "3fff::/20", // documentation
		"2001::/23", // protocol assignments, with Teredo
		"2002::/16", // 6to4, which wraps any IPv4 address
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

func isPublic(address netip.Addr) bool {
	if address.Is6() {
		bytes := address.As16()
		if [12]byte(bytes[:12]) == [12]byte{0, 0x64, 0xff, 0x9b} { // NAT64 leads to the IPv4 address that it wraps
			return isPublic(netip.AddrFrom4([4]byte(bytes[12:])))
		}
		if bytes[0]>>5 != 1 || address.Zone() != "" { // all public addresses are in 2000::/3
			return false
		}
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(special(), func(p netip.Prefix) bool { return p.Contains(address) })
}
