package config

import (
	"os"
	"slices"
)

// Split returns the settings of each root, the first one first. With one root, that is c itself.
// It fails with InvalidConfig if a root is no directory, or lies in another, where two policies would bind one file.
func (c Config) Split() ([]Config, error) {
	if len(c.MoreRoots)+len(c.ReadRoots) == 0 {
		return []Config{c}, nil
	}
	first, err := c.RootPath()
	if err != nil {
		return nil, err
	}
	roots := slices.Concat([]string{first}, c.MoreRoots, c.ReadRoots)
	all := make([]Config, len(roots))
	for i, root := range roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return nil, invalid("the root %s is not a directory that exists", quote(root))
		}
		for j, other := range roots {
			if _, inside := beneath(other, canonical(root)); inside && i != j {
				return nil, invalid("the root %s is, or lies in, the root %s; name only the outer one, and narrow it with %sWRITE_DIRS", quote(root), quote(other), prefix)
			}
		}
		one := c
		one.Root, one.MoreRoots, one.ReadRoots = root, nil, nil
		one.ReadDirs, one.WriteDirs = shareOf(c.ReadDirs, roots, i), shareOf(c.WriteDirs, roots, i)
		// An empty list allows everything, so a root that a list leaves out must not be given one.
		one.ReadOnly = c.ReadOnly || i > len(c.MoreRoots) || len(c.WriteDirs) > 0 && len(one.WriteDirs) == 0
		if len(c.ReadDirs) > 0 && len(one.ReadDirs) == 0 {
			if one.ReadDirs = one.WriteDirs; len(one.ReadDirs) == 0 {
				return nil, invalid("%sREAD_DIRS names nothing in the root %s; add that path to it, or leave the root out", prefix, quote(root))
			}
		}
		all[i] = one
	}
	for i := range all {
		for j, other := range all {
			if i != j && !other.ReadOnly {
				all[i].OtherRoots = append(slices.Clip(all[i].OtherRoots), canonical(other.Root))
			}
		}
	}
	return all, nil
}

// shareOf returns the items of a directory list that belong to one root. Whatever belongs to no other is the first's to judge.
func shareOf(dirs, roots []string, place int) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		owner := slices.IndexFunc(roots, func(root string) bool {
			_, err := directoryIn(root, dir)
			return err == nil
		})
		return max(0, owner) != place
	})
}

// ListItem writes text so that a list setting reads it as one item.
func ListItem(text string) string { return joinList([]string{text}) }
