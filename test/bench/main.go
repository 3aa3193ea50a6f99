//go:build linux

// Command bench measures mcp-sandbox against its peers and its targets. docs/performance.md gives the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
)

type options struct {
	only, binary, cache, page string
	scale                     float64
	keep, list                bool
}

// An experiment gives one or more rows. Like a test, it stops at the first thing that is wrong.
type experiment struct {
	name string
	run  func(*lab)
}

// A section is one table of the report.
type section struct {
	title       string
	plotted     bool
	experiments []experiment
	rows        []row
}

func allSections() []section {
	return []section{
		{title: "File tools", plotted: true, experiments: fileExperiments()},
		{title: "Search, commands and Python", plotted: true, experiments: slices.Concat(searchExperiments(), commandExperiments(), pythonExperiments())},
		{title: "The write broker", experiments: brokerExperiments()},
		{title: "Documents", experiments: documentExperiments()},
		{title: "History", experiments: historyExperiments()},
		{title: "Large files and jobs", experiments: slices.Concat(largeExperiments(), jobExperiments())},
		{title: "Growth", experiments: append(growthExperiments(), experiment{"growth/mixed-calls", mixedCalls})},
	}
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "", "run the experiments whose names match this `regexp`")
	flag.BoolVar(&o.list, "list", false, "print the experiments' names")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the counts of samples and calls by this `factor`")
	flag.StringVar(&o.binary, "binary", "", "measure this `program` instead of building one")
	flag.StringVar(&o.cache, "cache", "", "the `directory` for peers and fixtures, on the disk to measure (default: in the user's cache)")
	flag.BoolVar(&o.keep, "keep", false, "keep the file trees in the cache for the next run")
	flag.StringVar(&o.page, "page", "", "rewrite the figures in this Markdown `file`, and the plot beside it")
	flag.Parse()

	// The client's collector would otherwise run beside the server being timed.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(512 * mb)

	if err := attempt(func() { run(o) }); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options) {
	expect(flag.NArg() == 0 && o.scale > 0, "give only flags, and a -scale above 0; see -help")
	sections := choose(allSections(), must(regexp.Compile(o.only)))
	expect(len(sections) > 0, "no experiment matches %q; see -list", o.only)
	if o.list {
		for _, s := range sections {
			for _, e := range s.experiments {
				fmt.Println(e.name)
			}
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := prepare(ctx, o)
	defer os.RemoveAll(b.scratch)

	failed := b.runAll(ctx, sections)
	fmt.Print("\n", tables(sections), score(sections))
	expect(len(failed) == 0, "these experiments failed: %v", failed)
	if o.page != "" {
		writePage(o.page, b.describe(ctx), sections)
	}
}

func choose(sections []section, pattern *regexp.Regexp) (chosen []section) {
	for _, s := range sections {
		s.experiments = slices.DeleteFunc(s.experiments, func(e experiment) bool { return !pattern.MatchString(e.name) })
		if len(s.experiments) > 0 {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

func (b *bench) runAll(ctx context.Context, sections []section) (failed []string) {
	for i := range sections {
		for _, e := range sections[i].experiments {
			check(ctx.Err())
			began := time.Now()
			rows, err := b.conduct(ctx, e)
			fmt.Fprintf(os.Stderr, "%-32s %5.1f s\n", e.name, time.Since(began).Seconds())
			if err != nil {
				fmt.Fprintln(os.Stderr, "  FAILED:", err)
				failed = append(failed, e.name)
			}
			sections[i].rows = append(sections[i].rows, rows...)
		}
	}
	return failed
}
