//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const pageMarker = "<!-- The rest is generated: make bench -->\n"

func writePage(page, conditions string, sections []section) {
	written, _, found := strings.Cut(contentOf(page), pageMarker)
	expect(found, "%s lacks the line %s", page, pageMarker)
	image := strings.TrimSuffix(page, filepath.Ext(page)) + ".svg"
	put(image, plot(sections))
	put(page, fmt.Sprintf("%s%s\n## Results\n\n![Measured ratios and their targets](%s)\n\n%s\n%s", written, pageMarker, filepath.Base(image), conditions, tables(sections)))
}

// describe says what the figures depend on, and nothing that names the machine or its user.
func (b *bench) describe(ctx context.Context) string {
	command := "make bench"
	if b.only != "" || b.scale != 1 {
		command = fmt.Sprintf("go run ./test/bench -only '%s' -scale %g", b.only, b.scale)
	}
	version := func(name string) string {
		return name + " " + decode[struct{ Version string }](must(os.ReadFile(b.peer(name, "package.json")))).Version
	}
	firstLine := func(argv ...string) string {
		line, _, _ := strings.Cut(output(ctx, argv...), "\n")
		return line
	}
	processor := strings.TrimSpace(procField("/proc/cpuinfo", "model name") + " " + runtime.GOARCH)
	kernel, _, _ := strings.Cut(output(ctx, "uname", "-r"), "-")
	return fmt.Sprintf("- Command: `%s`\n- Hardware: %d cores of %s, %.0f GB of memory, %s\n- System: Linux %s, %s, %s, Node %s\n- Peers: %s, %s, %s, %s\n",
		command, runtime.NumCPU(), processor, procNumber("/proc/meminfo", "MemTotal")/gb, firstLine("findmnt", "-n", "-o", "FSTYPE", "-T", b.cache),
		kernel, output(ctx, "go", "env", "GOVERSION"), output(ctx, b.python, "--version"), output(ctx, b.node, "--version"),
		version(referencePackage), version(runtimePackage), firstLine("rg", "--version"), output(ctx, "bwrap", "--version"))
}
