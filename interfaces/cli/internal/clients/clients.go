// Package clients writes the entries that make a client start this program, each in that client's own format.
package clients

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Client is a program that can start the server.
type Client struct {
	Name            string
	Asks            bool // it can put a server's question to the person
	StartsInProject bool // it starts a server in the directory that it works in

	entry   func(Server) Entry
	expands []string // what begins a reference in its settings, for which it has no escape
}

// Server is how the server is to be started.
type Server struct {
	Name        string
	Argv        []string
	FindsRoot   bool     // so one entry serves every project
	Variables   []string // that it reads from the environment
	LongestCall time.Duration
	MaxOutput   int64 // if the owner has set it; otherwise the server fits its results to the client
}

// Entry is what goes into a client's settings.
type Entry struct {
	Where  string
	Text   string
	Advice []string
}

func all() []Client {
	return []Client{
		{Name: "claude-desktop", entry: claudeDesktop},
		{Name: "claude-code", Asks: true, StartsInProject: true, entry: claudeCode, expands: []string{"${"}},
		{Name: "cursor", Asks: true, entry: cursor, expands: []string{"${"}},
		{Name: "vscode", Asks: true, StartsInProject: true, entry: vsCode, expands: []string{"${"}},
		{Name: "codex", Asks: true, StartsInProject: true, entry: codex},
		{Name: "gemini", StartsInProject: true, entry: gemini, expands: []string{"$"}},
		{Name: "opencode", StartsInProject: true, entry: openCode, expands: []string{"{env:", "{file:"}},
	}
}

// Names lists the clients.
func Names() (names []string) {
	for _, c := range all() {
		names = append(names, c.Name)
	}
	return names
}

// Named returns the client that has one of the Names.
func Named(name string) Client { return all()[slices.Index(Names(), name)] }

// Entry returns the entry for a server.
func (c Client) Entry(server Server) (Entry, error) {
	if strings.TrimSpace(server.Name) == "" || strings.HasPrefix(server.Name, "-") {
		return Entry{}, fmt.Errorf("%q cannot be a server's name", server.Name)
	}
	return c.entry(server), c.checkLiteral(server.Argv)
}

// checkLiteral fails if the client would not pass an argument on as it is.
func (c Client) checkLiteral(argv []string) error {
	for _, arg := range argv {
		for _, opening := range c.expands {
			if strings.Contains(arg, opening) {
				return fmt.Errorf("%s would take the %q in %q for a variable; rename that, or put the setting in a file for --config", c.Name, opening, arg)
			}
		}
	}
	return nil
}

// timeout lets the server end the longest call itself, and record it.
func (s Server) timeout() time.Duration { return s.LongestCall + time.Minute }

// resultSize is the bytes that a client must pass on: the text, and the notices that follow it.
func (s Server) resultSize() int64 { return s.MaxOutput + 8<<10 }

type object = map[string]any

func indented(value object) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // it holds only strings and numbers
	return text.String()
}
