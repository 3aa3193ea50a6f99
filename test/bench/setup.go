//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	referencePackage = "@modelcontextprotocol/server-filesystem"
	runtimePackage   = "@anthropic-ai/sandbox-runtime"
	runtimeVersion   = "0.0.78" // the one that our tier supports
)

// bench is what all experiments share.
type bench struct {
	options
	node, python string // the interpreters themselves: a version manager's shim would slow the peers
	scratch      string // removed when the run ends
}

func prepare(ctx context.Context, o options) *bench {
	if o.cache == "" {
		o.cache = filepath.Join(must(os.UserCacheDir()), "mcp-sandbox-bench")
	}
	check(os.MkdirAll(o.cache, 0o755))
	o.cache = must(filepath.EvalSymlinks(must(filepath.Abs(o.cache))))
	b := &bench{
		options: o,
		node:    output(ctx, "node", "-p", "process.execPath"),
		python:  output(ctx, "python3", "-c", "import sys; print(sys.executable)"),
	}
	installDebianPeers(ctx)
	b.installNodePeers(ctx)
	if b.binary == "" {
		b.binary = b.build(ctx)
	}
	b.binary = must(filepath.Abs(must(exec.LookPath(b.binary))))
	b.scratch = must(os.MkdirTemp(b.cache, "run"))
	return b
}

func installDebianPeers(ctx context.Context) {
	for program, name := range map[string]string{"rg": "ripgrep", "bwrap": "bubblewrap", "socat": "socat", "pdftotext": "poppler-utils"} {
		if _, err := exec.LookPath(program); err != nil {
			expect(os.Geteuid() == 0, "%s is missing: run sudo apt-get install %s", program, name)
			fmt.Fprintln(os.Stderr, "installing", name)
			output(ctx, "apt-get", "install", "-y", name)
		}
	}
}

func (b *bench) installNodePeers(ctx context.Context) {
	for name, version := range map[string]string{referencePackage: "", runtimePackage: runtimeVersion} {
		if manifest, err := os.ReadFile(b.peer(name, "package.json")); err != nil || !strings.Contains(string(manifest), `"version": "`+version) {
			fmt.Fprintln(os.Stderr, "installing", name)
			output(ctx, "npm", "install", "--prefix", filepath.Join(b.cache, "peers"), "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact", name+"@"+cmp.Or(version, "latest"))
		}
	}
}

func (b *bench) peer(name, file string) string {
	return filepath.Join(b.cache, "peers", "node_modules", name, file)
}

// build uses the flags of a release.
func (b *bench) build(ctx context.Context) string {
	binary, module := filepath.Join(b.cache, "mcp-sandbox"), output(ctx, "go", "list", "-m")
	output(ctx, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w", "-o", binary, module+"/cmd/mcp-sandbox")
	return binary
}

func output(ctx context.Context, argv ...string) string {
	printed, _ := execute(ctx, "", "", argv...)
	return strings.TrimSpace(printed)
}
