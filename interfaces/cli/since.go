package cli

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const sinceHelp = "a change's id, or a time: 2h, 1d, 14:30, yesterday, 2026-01-31."

// parseSince reads a change's id, how long ago, or a local time.
func parseSince(text string, now time.Time) (domain.ChangeID, time.Time, error) {
	text = strings.TrimSpace(text)
	if id, err := parseID([]string{text}); err == nil {
		return id, time.Time{}, nil
	}
	start, ok := parseAgo(strings.ToLower(text), now)
	if !ok {
		start, ok = parseMoment(text, now)
	}
	switch {
	case !ok:
		return 0, start, usagef("--since is %q; it accepts %s", text, strings.TrimSuffix(sinceHelp, "."))
	case start.After(now):
		return 0, start, usagef("--since is %q, which is %s and so in the future", text, localTime(start))
	}
	return 0, start, nil
}

var amountAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?: |(\d)|$)`)

func parseAgo(text string, now time.Time) (time.Time, bool) {
	units := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}
	total := 0.0
	for text = strings.TrimSuffix(text, " ago"); ; {
		match := amountAndUnit.FindStringSubmatch(text)
		if match == nil {
			return now, false
		}
		amount, _ := strconv.ParseFloat(match[1], 64) // the pattern has checked it
		total += amount * float64(units[match[2][0]])
		if text = text[len(match[0])-len(match[3]):]; text == "" {
			return now.Add(-time.Duration(min(total, math.MaxInt64/2))), true
		}
	}
}

func parseMoment(text string, now time.Time) (time.Time, bool) {
	on := func(daysAgo int, clock time.Time) time.Time {
		return time.Date(now.Year(), now.Month(), now.Day()-daysAgo, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
	}
	if daysAgo, ok := map[string]int{"today": 0, "yesterday": 1}[strings.ToLower(text)]; ok {
		return on(daysAgo, time.Time{}), true
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			return on(0, clock), true
		}
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return moment.In(now.Location()), !moment.IsZero()
		}
	}
	return now, false
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
