package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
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
}

type verdict struct {
	Ready  bool   `json:"ready"`
	Reason string `json:"reason,omitempty"`
}

func newDoctor(s *settings) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor [ROOT]",
		Short: "Show the settings in force and what this machine can confine",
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
				_, err := os.Stdout.WriteString(found.render(paletteFor(os.Stdout), terminalWidth()))
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON.")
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
		Gaps: append([]string{}, tier.Gaps...), Advice: []string{},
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
	d.Advice = append(d.Advice, wording.Notices(box.Commands.Survey(ctx))...)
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

// render puts the findings after the settings, where they stay on the screen.
func (d diagnosis) render(colours palette, width int) string {
	p := &page{colours: colours, width: width}
	p.heading("Settings (the default, unless a source is named)")
	for _, setting := range d.Settings {
		text, tone := strings.ReplaceAll(setting.Value, ",", ", "), plain
		if setting.Origin != config.DefaultOrigin {
			text, tone = text+" (from "+setting.Origin+")", cyan
		}
		p.row(setting.Name, len("fast-path-fallback-to-sandbox"), tone, text)
	}

	const labelWidth = len("write tracking")
	p.heading(fmt.Sprintf("%s %s on %s", programName, d.Version, d.System))
	p.row("root", labelWidth, plain, d.Root)
	p.row("state", labelWidth, plain, d.StateDir)
	p.row("isolation", labelWidth, plain, d.Tier)
	p.row("write tracking", labelWidth, plain, d.Tracking)
	p.verdict("commands", labelWidth, d.Commands)
	p.verdict("python", labelWidth, d.Python)
	p.bullets("Gaps", plain, d.Gaps)
	p.bullets("Advice", yellow, d.Advice)
	return strings.TrimPrefix(p.String(), "\n")
}

// page lays text out for a terminal.
type page struct {
	strings.Builder
	colours palette
	width   int
}

func (p *page) heading(text string) { fmt.Fprintf(p, "\n%s\n", p.colours.paint(bold, text)) }

func (p *page) row(label string, labelWidth int, tone style, text string) {
	for _, line := range wrap(escapeLine(text), p.width-labelWidth-4) {
		fmt.Fprintf(p, "  %-*s  %s\n", labelWidth, label, p.colours.paint(tone, line))
		label = ""
	}
}

func (p *page) verdict(label string, labelWidth int, v verdict) {
	if v.Ready {
		p.row(label, labelWidth, green, "ready")
	} else {
		p.row(label, labelWidth, red, "refused: "+v.Reason)
	}
}

func (p *page) bullets(heading string, tone style, items []string) {
	if len(items) > 0 {
		p.heading(heading)
	}
	for _, item := range items {
		p.row("-", 1, tone, item)
	}
}
