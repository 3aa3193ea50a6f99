//go:build unix

package gitview

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

const (
	readingTime   = 5 * time.Second
	maxIgnoreSize = 1 << 20
)

// user is the little that commands get of the user's own git settings.
type user struct{ settings, ignores string }

// readUser asks git, since settings can include one another. It reads the user's files only, and is in
// no repository.
func readUser(program, root string) user {
	u := user{settings: "[include]\n\tpath = /etc/gitconfig\n"}
	home := os.Getenv("HOME")
	configDir := path.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config"), "git")
	ignoreFile := configDir + "/ignore"
	hasSettings := os.Getenv("GIT_CONFIG_GLOBAL") != "" || exists(home+"/.gitconfig") || exists(configDir+"/config")
	if program != "" && hasSettings {
		quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
		for entry := range strings.SplitSeq(query(program), "\x00") {
			key, value, _ := strings.Cut(entry, "\n")
			if section, name, _ := strings.Cut(key, "."); key == "core.excludesfile" {
				ignoreFile = value
			} else if name != "" {
				u.settings += "[" + section + "]\n\t" + name + ` = "` + quote.Replace(value) + "\"\n"
			}
		}
	}
	if rest, ok := strings.CutPrefix(ignoreFile, "~/"); ok {
		ignoreFile = path.Join(home, rest)
	}
	if info, err := os.Stat(ignoreFile); err == nil && info.Mode().IsRegular() && info.Size() < maxIgnoreSize && !message.Within(ignoreFile, root) {
		content, _ := os.ReadFile(ignoreFile)
		u.ignores = string(content)
	}
	return u
}

func query(program string) string {
	ctx, cancel := context.WithTimeout(context.Background(), readingTime)
	defer cancel()
	const keys = `^(user\.name|user\.email|init\.defaultbranch|core\.autocrlf|core\.excludesfile)$`
	cmd := exec.CommandContext(ctx, program, "config", "--includes", "--null", "--get-regexp", keys)
	cmd.Dir, cmd.Env = "/", []string{"GIT_DIR=/dev/null", "GIT_CONFIG_NOSYSTEM=1"}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"} {
		if value := os.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	output, _ := cmd.Output() // it fails when no key is set
	return string(output)
}
