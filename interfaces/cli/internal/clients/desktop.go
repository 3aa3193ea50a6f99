package clients

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const desktopFile = "claude_desktop_config.json"

// DesktopSettings returns the file that Claude Desktop reads on this machine.
func DesktopSettings() string {
	switch runtime.GOOS {
	case "darwin":
		return "~/Library/Application Support/Claude/" + desktopFile
	case "windows":
		return desktopSettingsIn(os.Getenv("LOCALAPPDATA"))
	}
	return desktopFile + " (Settings, Developer, Edit Config)"
}

// desktopSettingsIn looks for the packaged build, as from the Microsoft Store. Windows gives that one a roaming
// folder of its own, though its Edit Config button may open the usual one.
func desktopSettingsIn(localData string) string {
	packages, _ := os.ReadDir(filepath.Join(localData, "Packages")) // without any, it is the other build
	for _, installed := range packages {
		if strings.HasPrefix(installed.Name(), "Claude_") {
			return `%LOCALAPPDATA%\Packages\` + installed.Name() + `\LocalCache\Roaming\Claude\` + desktopFile
		}
	}
	return `%APPDATA%\Claude\` + desktopFile
}
