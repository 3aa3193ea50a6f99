package caches

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"
)

// mavenSettings is all that carries over of a settings.xml. Maven uses a download only if it knows the id of the
// repository that it came from, so a build without a network needs these too.
type mavenSettings struct {
	XMLName         xml.Name          `xml:"settings"`
	LocalRepository string            `xml:"localRepository,omitempty"`
	Mirrors         []mavenRepository `xml:"mirrors>mirror"`
	Profiles        []mavenProfile    `xml:"profiles>profile"`
	ActiveProfiles  []string          `xml:"activeProfiles>activeProfile"`
}

type mavenProfile struct {
	ID                 string            `xml:"id"`
	Active             bool              `xml:"activation>activeByDefault"`
	Repositories       []mavenRepository `xml:"repositories>repository"`
	PluginRepositories []mavenRepository `xml:"pluginRepositories>pluginRepository"`
}

type mavenRepository struct {
	ID       string  `xml:"id"`
	URL      address `xml:"url"`
	MirrorOf string  `xml:"mirrorOf,omitempty"`
	Blocked  bool    `xml:"blocked,omitempty"`
}

// address is a URL that loses its credentials as it is written.
type address string

func (a address) MarshalText() ([]byte, error) {
	return []byte(withoutCredentials(strings.TrimSpace(string(a)))), nil
}

func (s mavenSettings) hasCredentials() bool {
	all := s.Mirrors
	for _, profile := range s.Profiles {
		all = slices.Concat(all, profile.Repositories, profile.PluginRepositories)
	}
	return slices.ContainsFunc(all, func(r mavenRepository) bool { return hasCredentials(string(r.URL)) })
}

func (f *Found) findMaven() {
	var settings mavenSettings
	var repository string
	if text := f.layout.ReadSettings(f.expand("~/.m2/settings.xml")); text != "" {
		decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "?")))
		decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // ids and addresses are ASCII
		if decoder.Decode(&settings) == nil {
			repository = strings.Replace(strings.TrimSpace(settings.LocalRepository), "${user.home}", "~", 1)
			settings.XMLName, settings.LocalRepository = xml.Name{}, ""
			kept, _ := xml.MarshalIndent(settings, "", "  ") // it has only strings and flags
			f.write(".m2/settings.xml", string(kept)+"\n")
		}
	}
	f.Withheld = settings.hasCredentials() // Maven notes the whole address beside each download that failed, anywhere in the repository
	if !f.Withheld {
		f.add(cache{dir: f.expand(cmp.Or(repository, "~/.m2/repository")), link: ".m2/repository"})
	}
	f.add(cache{dir: f.place("~/.m2", "MAVEN_USER_HOME") + "/wrapper", link: ".m2/wrapper"})
}
