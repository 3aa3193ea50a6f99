package cli

import (
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
)

// newLog returns the log on stderr, which leaves out what is less grave than floor.
func newLog(settings config.Config, floor zerolog.Level) zerolog.Logger {
	level, err := zerolog.ParseLevel(settings.LogLevel)
	if err != nil { // "off" is the one choice that zerolog does not know
		return zerolog.Nop()
	}
	var out io.Writer = os.Stderr
	if settings.LogFormat == "text" || settings.LogFormat == "auto" && isTerminal(os.Stderr) {
		out = zerolog.ConsoleWriter{Out: os.Stderr, NoColor: !bool(paletteFor(os.Stderr)), TimeFormat: time.TimeOnly}
	}
	return zerolog.New(out).Level(max(level, floor)).With().Timestamp().Logger()
}

func logSettings(log zerolog.Logger, loaded *config.Loaded, root string) {
	settings, onTerminal := zerolog.Dict(), isTerminal(os.Stderr)
	for _, setting := range loaded.Effective() {
		// On a terminal, the defaults would push all else off the screen.
		if setting.Origin != config.DefaultOrigin || !onTerminal {
			settings.Str(setting.Name, setting.Value)
		}
	}
	log.Info().Str("version", version()).Str("root", root).Dict("settings", settings).Msg("serving")
	for _, warning := range loaded.Warnings {
		log.Warn().Msg(warning)
	}
	if advice := profileAdvice(loaded, root); advice != "" {
		log.Warn().Msg(advice)
	}
}
