//go:build linux

package main

import (
	"path/filepath"
	"time"
)

// usualCaches are those of a developer who uses every tool that has one.
var usualCaches = []string{
	"go/pkg/mod/cache", ".npm/_cacache", ".local/share/pnpm/store", ".cache/pnpm", ".cache/yarn", ".cargo/registry", ".cargo/git", ".m2/repository",
	".gradle/caches/modules-2", ".cache/pip", ".cache/uv", ".cache/pre-commit/repoa", ".cache/pre-commit/repob", ".cache/ms-playwright/chromium-1",
}

func withCaches(l *lab) {
	const offName = "caches off"
	home, root := l.tempDir(), l.smallRoot()
	for _, dir := range usualCaches {
		put(filepath.Join(home, dir, "download"), "x")
	}
	put(filepath.Join(home, ".npmrc"), "registry=https://packages.example.com/\n")
	atHome := []string{"env", "-i", "PATH=/usr/bin:/bin", "HOME=" + home}
	serve := func(caches string) *server {
		return l.start(root, append(atHome, l.ourCommand(root, projectProfile, noRateLimit, "--host-caches="+caches)...))
	}
	on := serve("on")
	expectText(on.call("run_command", object{"command": "cat ~/.npm/_cacache/download && touch ~/.npm/_cacache/new"}).text, "x")
	l.report(compared("ls with host caches, warm", offName, l.interleave(warmCommands, fastListing(on), fastListing(serve("off"))), atMost(1.1)))

	once := func(caches string) trial {
		return l.listingBy(root, append(atHome, l.binary, "exec", "--root", root, "--state-dir", l.tempDir(), projectProfile, "--host-caches="+caches, "--", "ls")...)
	}
	pair := l.interleave(plan{rounds: 50, lead: 1, runs: 1, pause: 50 * time.Millisecond}, once("on"), once("off"))
	l.report(compared("One-shot exec of ls with host caches", offName, pair, atMost(1.2)))
}
