package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxPorts = 256

func ports() syntax[[]int] {
	return syntax[[]int]{
		form: form{kind: "list", accepts: fmt.Sprintf("a list of up to %d ports such as 3000 or 5173-5179", maxPorts), whenEmpty: "none"},
		read: readPorts,
		format: func(ports []int) string {
			items := make([]string, len(ports))
			for i, port := range ports {
				items[i] = strconv.Itoa(port)
			}
			return joinList(items)
		},
	}
}

func readPorts(v value) (ports []int, err error) {
	if text := normalize(v.text); text == off || text == "none" {
		return nil, nil
	}
	items, err := splitList(v.text)
	for _, item := range items {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		low, high := portNumber(first), portNumber(last)
		if low == 0 || high < low {
			return nil, fmt.Errorf("the item %s is neither a port from 1 to 65535 nor a range of them", quote(item))
		}
		for port := low; port <= high && len(ports) <= maxPorts; port++ {
			if !slices.Contains(ports, port) {
				ports = append(ports, port)
			}
		}
	}
	if len(ports) > maxPorts {
		return nil, errors.New("it has too many ports")
	}
	return ports, err
}

// portNumber returns 0 for what is not one.
func portNumber(text string) int {
	number, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return int(number)
}

// checkPorts refuses a port that each side would pass to the other.
func (c Config) checkPorts() error {
	for _, port := range c.PublishPorts {
		if slices.Contains(c.HostPorts, port) {
			return invalid("port %d is in both %sPUBLISH_PORTS and %[2]sHOST_PORTS; it can be a job's or the host's, so list it in one", port, prefix)
		}
	}
	return nil
}
