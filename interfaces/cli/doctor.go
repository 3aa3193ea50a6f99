package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpsandbox/mcp-sandbox/application"
	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/wording"
)

// diagnosis is what doctor finds.
type diagnosis struct {
	Version  string             `json:"version"`
	System   string             `json:"system"`
	Root     string             `json:"root"`
	StateDir string             `json:"state_dir"`
	Settings []config.Effective `json:"settings"`
	Tier     string             `json:"tier"`
	Tracking string             `json:"write_tracking"`
	Held     int                `json:"held"`
	Commands verdict            `json:"commands"`
	Python   verdict            `json:"python"`
	Gaps     []string           `json:"gaps"`
	Advice   []string           `json:"advice"`
	Command  string             `json:"command,omitempty"` // that allows a stronger tier
}

type verdict struct {
	Ready  bool   `json:"ready"`
	Reason string `json:"reason,omitempty"`
}

func newDoctor(s *settings) *cobra.Command {
	var asJSON, all bool
	cmd := &cobra.Command{
		Use:   "doctor [ROOT]",
		Short: "Say what will work here, and what mends the rest",
		Args:  cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, args []string) error {
			s.takeRoots(args)
			loaded, err := s.load(nil)
			if err != nil {
				return err
			}
			noteAll(loaded.Warnings)
			return onTrial(loaded, false, func(ctx context.Context, box session) error {
				found := diagnose(ctx, box)
				if root, err := rootOf(loaded.Config); err == nil && !exists(root) {
					found.Root = root + " (made when it is first used)"
				}
				if asJSON {
					return printJSON(found)
				}
				_, err := os.Stdout.WriteString(found.render(paletteFor(os.Stdout), terminalWidth(), all))
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON.")
	cmd.Flags().BoolVar(&all, "all", false, "List every setting, and not only those that differ from the defaults.")
	return cmd
}

func diagnose(ctx context.Context, box session) diagnosis {
	tier, refusal := box.Commands.Tier(ctx)
	trialRun := application.PythonRequest{Source: application.PythonSource{Code: "None"}}
	_, pythonErr := box.Python.Run(guard.WithOperation(ctx, "run_python"), trialRun)
	d := diagnosis{
		Version: version(), System: runtime.GOOS + "/" + runtime.GOARCH,
		Root: box.Root(), StateDir: box.state, Settings: box.loaded.Effective(),
		Tier: cmp.Or(tier.Name, "none"), Commands: verdictOf(cmp.Or(box.Commands.Available(), refusal)), Python: verdictOf(pythonErr),
		Gaps: append([]string{}, tier.Gaps...), Advice: []string{}, Command: tier.Command,
	}
	if tracking := box.Commands.Tracking(tier); tier.Name != "" {
		d.Tracking = string(tracking)
		d.Gaps = append(d.Gaps, wording.TrackingGaps(tracking, tier)...)
	}
	d.Tracking = cmp.Or(d.Tracking, "none")
	if held, err := box.Held.List(ctx); err != nil {
		d.Advice = append(d.Advice, wording.Explain(err).Message)
	} else if d.Held = len(held); d.Held > 0 {
		d.Advice = append(d.Advice, fmt.Sprintf("Held changes wait for you: %d. Commands read more slowly until you decide on them with 'mcp-sandbox approve'.", d.Held))
	}
	d.Advice = append(d.Advice, wording.Notices(box.Commands.Diagnose(ctx))...)
	for _, advice := range []string{tier.Advice, stateAdvice(box.state), profileAdvice(box.loaded, box.Root()), quotaAdvice(box.loaded.Config, box.Root())} {
		if advice != "" {
			d.Advice = append(d.Advice, advice)
		}
	}
	d.Advice = append(d.Advice, windowsAdvice()...)
	return d
}

func verdictOf(err error) verdict {
	if err != nil {
		return verdict{Reason: wording.Explain(err).Message}
	}
	return verdict{Ready: true}
}

// summary is the verdict in one line.
func (d diagnosis) summary() (text string, tone style) {
	switch {
	case !d.Commands.Ready && !d.Python.Ready:
		return "File tools are ready. Commands and Python are refused.", red
	case !d.Commands.Ready:
		return "File tools and Python are ready. Commands are refused.", red
	case !d.Python.Ready:
		return "File tools and commands are ready. Python is refused.", red
	case len(d.Advice) > 0:
		return "Ready, with advice.", yellow
	}
	return "Ready.", green
}

func (d diagnosis) render(colours palette, width int, allSettings bool) string {
	const labelWidth = len("write tracking")
	p := &page{colours: colours, width: width}
	text, tone := d.summary()
	fmt.Fprintln(p, colours.paint(tone, text))
	p.bullets("Advice", yellow, d.Advice)
	if d.Command != "" {
		p.heading("To allow the namespaces tier, run")
		fmt.Fprintf(p, "  %s\n", d.Command) // on one line, so that it can be copied
	}
	p.heading(fmt.Sprintf("%s %s on %s", programName, d.Version, d.System))
	p.row("root", labelWidth, plain, d.Root)
	p.row("state", labelWidth, plain, d.StateDir)
	p.row("isolation", labelWidth, plain, d.Tier)
	p.row("write tracking", labelWidth, plain, d.Tracking)
	p.verdict("commands", labelWidth, d.Commands)
	p.verdict("python", labelWidth, d.Python)
	p.bullets("Gaps", plain, d.Gaps)
	d.renderSettings(p, allSettings)
	return p.String()
}

func (d diagnosis) renderSettings(p *page, all bool) {
	heading, shown, labelWidth := "Settings (the default, unless a source is named)", d.Settings, 0
	if !all {
		heading = "Settings that differ from the defaults (--all shows the rest)"
		shown = slices.DeleteFunc(slices.Clone(shown), func(s config.Effective) bool { return s.Origin == config.DefaultOrigin || s.Value == defaultOf(s.Name) })
	}
	for _, setting := range shown {
		labelWidth = max(labelWidth, len(setting.Name))
	}
	p.heading(heading)
	for _, setting := range shown {
		text, tone := strings.ReplaceAll(setting.Value, ",", ", "), plain
		if setting.Origin != config.DefaultOrigin {
			text, tone = text+" (from "+setting.Origin+")", cyan
		}
		p.row(setting.Name, labelWidth, tone, text)
	}
	if len(shown) == 0 {
		fmt.Fprintln(p, "  none")
	}
}

func defaultOf(name string) string {
	for _, flag := range config.Flags() {
		if flag.Name == name {
			return flag.Default
		}
	}
	return ""
}
