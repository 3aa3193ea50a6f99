//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const pageMarker = "<!-- The rest is generated: make bench -->\n"

// askedAbout are the rows that a user would ask about. The others guard the design, and reach the page only when they miss.
var askedAbout = []string{
	"Start to first tools/list", "Idle memory", "Read 4 KB", "Read 1 MB", "Write 4 KB", "Write 1 MB", "One edit in a 64 KB file",
	"List 500 entries with sizes", "Glob over the Go tree's src/cmd", "Search the Go tree, regex",
	"ls on the fast route, warm", "Undoable echo, warm", "One-shot exec of ls in the Go tree", "ls with host caches, warm",
	"One-shot exec of ls with host caches", "Undoable echo in the sandbox-runtime tier, warm", "Python call, back to back", "10,000 Python rows, warm",
	"Unpack 4,355 files", "Remove them", "Build 40 C files with make -j2", "The first writing command among 100,000 files",
	"grep -r through them", "The same while a change is held",
	"Read a PDF of 1 page", "Read a PDF of 100 pages", "Search 200 documents again", "Write 4 KB after 100,000 changes",
	"Search a 1 GB log", "Peak memory to search a 1 GB log", "Peak memory while a job prints 1 GB",
	"100,000 files: start", "100,000 files: first write", "100,000 files: later commands", "100,000 files: memory",
	"100,000 files, watch limit reached: later writes", "100,000 files, watch limit reached: later commands",
}

// forUsers keeps the first row for each of those works, and every miss.
func forUsers(sections []section) (kept []section) {
	wanted := slices.Clone(askedAbout)
	for _, s := range sections {
		s.rows = slices.DeleteFunc(slices.Clone(s.rows), func(r row) bool {
			at := slices.Index(wanted, r.work)
			if at >= 0 {
				wanted = slices.Delete(wanted, at, at+1)
			}
			return at < 0 && (r.target == noTarget || r.met())
		})
		if len(s.rows) > 0 {
			kept = append(kept, s)
		}
	}
	return kept
}

func writePage(page, conditions string, all []section) {
	sections := forUsers(all)
	written, _, found := strings.Cut(contentOf(page), pageMarker)
	expect(found, "%s lacks the line %s", page, pageMarker)
	image := strings.TrimSuffix(page, filepath.Ext(page)) + ".svg"
	put(image, plot(sections))
	put(page, fmt.Sprintf("%s%s\n## Results\n\n![Measured ratios and their targets](%s)\n\n%s\n%s", written, pageMarker, filepath.Base(image), conditions, tables(sections)+score(all)))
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
