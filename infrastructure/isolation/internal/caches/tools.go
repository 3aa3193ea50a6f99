package caches

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

func (f *Found) findGo() {
	saved := parse(f.layout.ReadSettings(f.place(f.inConfigHome("go/env"), "GOENV")))
	get := func(name string) string { return cmp.Or(os.Getenv(name), saved.get(name)) }
	for _, name := range []string{"GOPROXY", "GONOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GOINSECURE", "GOTOOLCHAIN"} {
		if value := get(name); value != "" {
			f.env = append(f.env, name+"="+withoutCredentials(value))
		}
	}
	goPath, _, _ := strings.Cut(cmp.Or(get("GOPATH"), f.expand("~/go")), ":")
	dir := cmp.Or(get("GOMODCACHE"), path.Join(goPath, "pkg/mod"))
	f.add(cache{dir: dir, env: []string{"GOMODCACHE=" + dir}, private: []string{"cache/vcs"}})
}

// carryNpmrc is for npm, pnpm and yarn, which all read that file.
func (f *Found) carryNpmrc() lines {
	npmrc := parse(f.layout.ReadSettings(f.place("~/.npmrc", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG")))
	f.carry(".npmrc", npmrc, "cafile", func(section, key string) bool {
		return section == "" && (key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry"))
	})
	f.pass("npm_config_registry", "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY")
	f.add(cache{dir: f.place(f.inCacheHome("node/corepack"), "COREPACK_HOME"), link: ".cache/node/corepack"})
	return npmrc
}

func (f *Found) findNpm() {
	npmrc := f.carryNpmrc()
	dir := f.place(cmp.Or(npmrc.get("cache"), "~/.npm"), "npm_config_cache", "NPM_CONFIG_CACHE")
	downloads := cache{dir: dir + "/_cacache", link: ".npm/_cacache", private: []string{"tmp"}} // beside it are logs, and in tmp clones
	if hasCredentials(os.Getenv("npm_config_registry")+" "+os.Getenv("NPM_CONFIG_REGISTRY")) ||
		slices.ContainsFunc(npmrc, func(l line) bool { return strings.HasSuffix(l.key, "registry") && hasCredentials(l.value) }) {
		downloads.private = append(downloads.private, "index-v5") // it has each address whole, and a lock file finds its packages without it
	}
	f.add(downloads)
	f.add(cache{dir: f.inCacheHome("node-gyp"), link: ".cache/node-gyp"})
}

func (f *Found) findPnpm() {
	usual := path.Join(f.place(f.inDataHome("pnpm"), "PNPM_HOME"), "store")
	named := cmp.Or(f.carryNpmrc().get("store-dir"), parse(f.layout.ReadSettings(f.inConfigHome("pnpm/rc"))).get("store-dir"), usual)
	store := f.place(named, "pnpm_config_store_dir", "npm_config_store_dir")
	// Without being told, pnpm finds that it cannot link from the store, and makes another in the root.
	f.add(cache{
		dir: store, writes: true, private: []string{"v*/projects"}, indexes: []string{"v*/index.db"},
		env:   []string{"pnpm_config_store_dir=" + store},
		files: []message.File{{Path: ".config/pnpm/rc", Mode: message.ModeFile, Content: "store-dir=" + store + "\n"}},
	})
	f.add(cache{dir: f.inCacheHome("pnpm"), link: ".cache/pnpm", writes: true})
}

func (f *Found) findYarn() {
	f.carryNpmrc()
	f.pass("YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER")
	for file, key := range map[string]string{".yarnrc": "registry ", ".yarnrc.yml": "npmRegistryServer: "} {
		for line := range strings.Lines(f.layout.ReadSettings(f.expand("~/" + file))) {
			if words := strings.Fields(line); strings.HasPrefix(line, key) && len(words) > 1 {
				f.write(file, key+withoutCredentials(words[1])+"\n")
			}
		}
	}
	// Its .tmp has the clones of git dependencies, with their addresses.
	classic := cache{dir: f.inCacheHome("yarn"), link: ".cache/yarn", writes: true, private: []string{"v*/.tmp"}}
	if os.Geteuid() == 0 { // as in a container, where yarn keeps out of HOME unless that variable leads there
		classic.dir, classic.env = f.place("/usr/local/share/.cache", "XDG_CACHE_HOME")+"/yarn", []string{"XDG_CACHE_HOME=~/.cache"}
	}
	classic.dir = f.place(classic.dir, "YARN_CACHE_FOLDER")
	f.add(classic)
	berry := f.expand("~/.yarn/berry")
	if os.Getenv("XDG_DATA_HOME") != "" {
		berry = f.inDataHome("yarn/berry")
	}
	berry = f.place(berry, "YARN_GLOBAL_FOLDER")
	f.add(cache{dir: berry, env: []string{"YARN_GLOBAL_FOLDER=" + berry}}) // a project runs its packages from there
}

func (f *Found) findCargo() {
	home := f.place("~/.cargo", "CARGO_HOME")
	config := parse(cmp.Or(f.layout.ReadSettings(home+"/config.toml"), f.layout.ReadSettings(home+"/config")))
	f.carry(".cargo/config.toml", config, "", func(section, key string) bool {
		return strings.HasPrefix(section, "[source.") && (key == "replace-with" || key == "registry") ||
			strings.HasPrefix(section, "[registries.") && (key == "index" || key == "protocol") || section == "[registry]" && key == "default"
	})
	f.pass("CARGO_REGISTRIES_*_INDEX", "CARGO_REGISTRY_DEFAULT")
	hasGit := f.add(cache{dir: home + "/git", link: ".cargo/git", private: []string{"db/*/FETCH_HEAD"}})
	if f.add(cache{dir: home + "/registry", link: ".cargo/registry", private: []string{"index/*/.git/FETCH_HEAD"}}) {
		f.cargoHome = home
		if !hasGit {
			f.settings = append(f.settings, message.File{Path: ".cargo/git", Mode: message.ModeDirectory})
		}
	}
}

// CargoHome returns what lets cargo keep its home at the host's path, in a file system that is made up: links from
// there into the commands' HOME, and the variables. At any other path, cargo would rebuild all that the host has built.
func (f *Found) CargoHome(home string) (links []message.File, env []string) {
	resolved, ok := f.layout.Resolve(f.cargoHome)
	if !ok {
		return nil, nil
	}
	names := []string{"config.toml", ".package-cache", ".package-cache-mutate", ".global-cache"}
	if _, err := os.Lstat(resolved + "/git"); err != nil {
		names = append(names, "git")
	}
	for _, name := range names {
		links = append(links, message.File{Path: path.Join(resolved, name), Mode: message.ModeLink, Content: path.Join(home, ".cargo", name)})
	}
	return links, []string{"CARGO_HOME=" + f.cargoHome, "CARGO_INSTALL_ROOT=" + home + "/.cargo"}
}

func (f *Found) findGradle() {
	home := f.place("~/.gradle", "GRADLE_USER_HOME")
	for _, part := range []string{"caches/modules-2", "wrapper/dists", "jdks"} {
		f.add(cache{dir: path.Join(home, part), link: path.Join(".gradle", part), writes: true})
	}
}

// findPip reads pip's files in its own order, in which one that PIP_CONFIG_FILE names replaces both of the user's.
func (f *Found) findPip() {
	read := func(name string) lines { return parseWith(f.layout.ReadSettings(name), true) }
	system, legacy, current := read("/etc/pip.conf"), read(f.expand("~/.pip/pip.conf")), read(f.inConfigHome("pip/pip.conf"))
	if named := os.Getenv("PIP_CONFIG_FILE"); named != "" {
		if _, err := os.Stat(f.expand(named)); err == nil {
			legacy, current = nil, read(f.expand(named))
		}
	}
	dir := f.inCacheHome("pip")
	for _, config := range []lines{system, legacy, current} {
		dir = cmp.Or(config.get("cache-dir"), config.get("cache_dir"), dir)
	}
	if len(legacy) == 0 {
		legacy = system // as weak as it is on the host
	}
	isAddress := func(_, key string) bool {
		key = strings.ReplaceAll(key, "_", "-")
		return key == "index-url" || key == "extra-index-url" || key == "trusted-host"
	}
	f.carry(".pip/pip.conf", legacy, "cert", isAddress)
	f.carry(".config/pip/pip.conf", current, "cert", isAddress)
	f.pass("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST")
	f.add(cache{dir: f.place(dir, "PIP_CACHE_DIR"), link: ".cache/pip", writes: true})
}

func (f *Found) findUv() {
	config := parse(f.layout.ReadSettings(f.place(f.inConfigHome("uv/uv.toml"), "UV_CONFIG_FILE")))
	f.carry(".config/uv/uv.toml", config, "", func(section, key string) bool {
		return key == "index-url" || key == "extra-index-url" || section == "[[index]]" && (key == "url" || key == "name" || key == "default" || key == "explicit")
	})
	f.pass("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")
	dir := f.place(cmp.Or(config.get("cache-dir"), f.inCacheHome("uv")), "UV_CACHE_DIR")
	env := []string{"UV_CACHE_DIR=" + dir, "UV_LINK_MODE=copy"} // it cannot link into the root, and would warn each time
	f.add(cache{dir: dir, writes: true, env: env, private: []string{"git-v0"}})
}

// findPreCommit leaves out the top of the cache, which has a log, and patches of what was uncommitted in other projects.
func (f *Found) findPreCommit() {
	dir, shown := f.place(f.inCacheHome("pre-commit"), "PRE_COMMIT_HOME"), false
	for _, name := range entries(dir, "repo") {
		shown = f.add(cache{dir: path.Join(dir, name), private: []string{".git"}}) || shown
	}
	if shown {
		f.write(".cache/pre-commit/db.db", blankCredentials(f.layout.ReadSettings(dir+"/db.db")))
	}
}

func (f *Found) findBrowsers() {
	// Playwright keeps browser profiles, with their cookies, beside the browsers.
	playwright := f.place(f.inCacheHome("ms-playwright"), "PLAYWRIGHT_BROWSERS_PATH")
	for _, name := range entries(playwright, "chromium", "firefox", "webkit", "ffmpeg") {
		f.add(cache{dir: path.Join(playwright, name), link: ".cache/ms-playwright/" + name})
	}
	f.add(cache{dir: f.place("~/.cache/puppeteer", "PUPPETEER_CACHE_DIR"), link: ".cache/puppeteer"})
	f.add(cache{dir: f.place(f.inCacheHome("Cypress"), "CYPRESS_CACHE_FOLDER"), link: ".cache/Cypress"})
	f.add(cache{dir: f.place("~/.cache/selenium", "SE_CACHE_PATH"), link: ".cache/selenium", private: []string{"se-config.toml"}})
}
