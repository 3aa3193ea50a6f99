package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Sources is where settings come from.
type Sources struct {
	Flags   map[string]string // by the flag's name, without dashes
	Environ []string          // NAME=value
	File    string            // a YAML file; it is never looked for, since the root may be untrusted

	// FindRoot, if set, is asked when no source names a root. The project profile then replaces the default one.
	// It may return none, for settings that are to be passed on to a process which finds its own.
	FindRoot RootFinder
}

// RootFinder chooses a root, given the other settings.
type RootFinder func(Config) (string, error)

// Loaded is a Config, and how it came about.
type Loaded struct {
	Config   Config
	Warnings []string

	file    *document
	origins map[*setting]string
	implied layer // what a process that is given Args, and no root, will assume
}

// Load combines the sources. In order of precedence: flags, variables, the selected profile,
// the top level of the file, the defaults. It fails with InvalidConfig.
func Load(sources Sources) (*Loaded, error) {
	env, err := readEnvironment(sources.Environ)
	if err != nil {
		return nil, err
	}
	file, err := readConfigFile(cmp.Or(sources.File, env.file))
	if err != nil {
		return nil, err
	}
	flags := flagLayer(sources.Flags)
	loaded, err := combine(file, layer{}, env.layer, flags)
	if err == nil && loaded.Config.Root == "" && sources.FindRoot != nil {
		var root string
		if root, err = sources.FindRoot(loaded.Config); err != nil {
			return nil, err
		}
		implied := layer{
			named(rootName):    {text: root, origin: "the current directory"},
			named(profileName): {text: projectProfile, origin: "the current directory"},
		}
		if loaded, err = combine(file, implied, env.layer, flags); err == nil && root == "" {
			loaded.implied = implied
		}
	}
	if err != nil {
		return nil, err
	}
	loaded.Warnings = env.warnings
	if file.path != "" && len(file.top)+len(file.profiles) == 0 {
		loaded.Warnings = append(loaded.Warnings, "the settings file "+file.path+" holds no settings")
	}
	return loaded, nil
}

func readConfigFile(path string) (*document, error) {
	if path == "" {
		return &document{}, nil
	}
	full, err := absolute(path, "")
	if err != nil {
		return nil, invalid("the settings file %s cannot be read: %v", quote(path), err)
	}
	return readDocument(full, "", parseYAML)
}

func combine(file *document, implied, env, flags layer) (*Loaded, error) {
	layers, err := stack(file, implied, env, flags)
	if err != nil {
		return nil, err
	}
	l := &Loaded{Config: Default(), file: file, origins: map[*setting]string{}}
	if file.path != "" {
		l.Config.files = []string{file.path}
	}
	if layers, err = l.addFastPathFile(layers); err != nil {
		return nil, err
	}
	for place := range layers {
		for _, s := range table() {
			if v, at := winner(layers, s); at == place {
				if err := l.set(s, v); err != nil {
					return nil, err
				}
			}
		}
	}
	l.Config.historySizeSet = l.origins[named("HISTORY_SIZE")] != ""
	return l, cmp.Or(l.reconcileTimeouts(), l.Config.checkPorts())
}

// stack orders the layers, weakest first.
func stack(file *document, implied, env, flags layer) ([]layer, error) {
	choice, place := winner([]layer{implied, file.top, env, flags}, named(profileName))
	name := cmp.Or(strings.TrimSpace(choice.text), defaultProfile)
	known := slices.AppendSeq(slices.Collect(maps.Keys(builtInProfiles())), maps.Keys(file.profiles))
	if !slices.Contains(known, name) {
		known = slices.Compact(slices.Sorted(slices.Values(known)))
		return nil, invalid("%s%s (from %s) is %s, but the profiles are %s%s", prefix, profileName, choice.origin,
			quote(name), strings.Join(known, ", "), suggest(name, known, ""))
	}
	builtIn := builtInProfiles()[name]
	if _, own := file.profiles[name]; own && name == documentsProfile {
		builtIn.sets = nil // a file may have had this name before we did, and must keep its quota
	}
	defaults, sets := profileLayer(name, builtIn.defaults), profileLayer(name, builtIn.sets)
	if place == 0 {
		// Nobody selected this profile, so it must not loosen what the file says.
		return []layer{defaults, implied, sets, file.top, file.profiles[name], env, flags}, nil
	}
	return []layer{defaults, implied, file.top, sets, file.profiles[name], env, flags}, nil
}

// addFastPathFile puts the JSON file's keys just beneath the source that names the file.
func (l *Loaded) addFastPathFile(layers []layer) ([]layer, error) {
	s := named(fastPathConfigName)
	v, place := winner(layers, s)
	if err := s.apply(&l.Config, v); err != nil || l.Config.fastPathConfig == "" {
		return layers, err
	}
	file, err := readDocument(l.Config.fastPathConfig, fastPathSection, parseJSON)
	if err != nil {
		return nil, err
	}
	l.Config.files = append(l.Config.files, file.path)
	return slices.Insert(layers, place, file.top), nil
}

func (l *Loaded) set(s *setting, v value) error {
	l.origins[s] = v.origin
	if err := s.apply(&l.Config, v); err != nil || s.expand == nil {
		return err
	}
	for name, text := range s.expand(&l.Config) {
		if err := l.set(named(name), value{text: text, origin: v.origin}); err != nil {
			return err
		}
	}
	return nil
}

// reconcileTimeouts lets the default of either timeout give way to a setting of the other.
func (l *Loaded) reconcileTimeouts() error {
	c, timeout, ceiling := &l.Config, named(timeoutName), named(maxTimeoutName)
	switch {
	case c.Timeout <= c.MaxTimeout:
	case l.origins[timeout] == "":
		c.Timeout, l.origins[timeout] = c.MaxTimeout, l.origins[ceiling]
	case l.origins[ceiling] == "":
		c.MaxTimeout, l.origins[ceiling] = c.Timeout, l.origins[timeout]
	}
	return c.checkTimeouts()
}
