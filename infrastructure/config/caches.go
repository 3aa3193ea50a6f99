package config

import (
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// cacheNames reads a list of tools, or a yes or no that stands for all or none of them.
func cacheNames() syntax[[]string] {
	all := domain.CacheTools()
	s := list("", func(item string) bool { return slices.Contains(all, normalize(item)) })
	s.accepts, s.whenEmpty = "on, off, or a list of "+strings.Join(all, ", "), off
	split := s.read
	s.read = func(v value) ([]string, error) {
		if on, err := boolean().read(v); on || normalize(v.text) == "all" {
			return slices.Clone(all), nil
		} else if err == nil || normalize(v.text) == "none" {
			return nil, nil
		}
		items, err := split(v)
		for i, item := range items {
			items[i] = normalize(item)
		}
		return items, err
	}
	return s
}
