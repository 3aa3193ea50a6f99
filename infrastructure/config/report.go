package config

import (
	"cmp"
	"slices"
)

// DefaultOrigin is the origin of a setting that no source gives.
const DefaultOrigin = "default"

// Effective is one setting as it is in force.
type Effective struct {
	Name   string `json:"name"` // its flag's
	Value  string `json:"value"`
	Origin string `json:"origin"` // DefaultOrigin, or a flag, variable, profile or place in a file
}

// Effective lists the settings in force, leaving out shorthands for others.
func (l *Loaded) Effective() []Effective {
	var all []Effective
	for _, s := range table() {
		if s.expand == nil {
			all = append(all, Effective{Name: s.flag(), Value: s.show(&l.Config), Origin: cmp.Or(l.origins[s], DefaultOrigin)})
		}
	}
	return all
}

// IsSet reports whether some source gives the setting that has this flag.
func (l *Loaded) IsSet(flag string) bool {
	return slices.ContainsFunc(table(), func(s *setting) bool { return s.flag() == flag && l.origins[s] != "" })
}

// ChoseMaxOutput reports whether some source sets the limit on output.
func (l *Loaded) ChoseMaxOutput() bool { return l.origins[named("MAX_OUTPUT")] != "" }

// Profile returns the name of the profile in force.
func (l *Loaded) Profile() string { return l.Config.profile }

// Args returns the flags that give another process these same settings, from any directory,
// provided that it has no variables of its own.
func (l *Loaded) Args() []string {
	var args []string
	if l.file.path != "" {
		args = append(args, "--config="+l.file.path)
	}
	// The first two settings bring in others, so what remains to be said is known only after them.
	given := layer{}
	for _, settings := range [][]*setting{{named(profileName)}, {named(fastPathConfigName)}, table()} {
		reached, err := combine(l.file, l.implied, nil, given)
		for _, s := range settings {
			// These follow the client or the stored history unless they are set, so even their default values must be passed on.
			isPinned := (s.name == timeoutName || s.name == "MAX_OUTPUT" || s.name == "HISTORY_SIZE") && l.origins[s] != ""
			if v := s.get(&l.Config); s.expand == nil && (err != nil || v != s.get(&reached.Config) || isPinned && reached.origins[s] == "") {
				given[s] = v
			}
		}
	}
	for _, s := range table() {
		if v, ok := given[s]; ok {
			args = append(args, "--"+s.flag()+"="+v.text)
		}
	}
	return args
}
