package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/config"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/held"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/assembly"
	"github.com/mcpsandbox/mcp-sandbox/interfaces/internal/tree"
)

// onTrial opens the sandbox to find out what works, and leaves nothing behind: its state is in a temporary directory,
// and so is the root if anywhere is set. Only the held changes are the real ones.
func onTrial(loaded *config.Loaded, anywhere bool, work func(context.Context, session) error) error {
	ctx, stop := untilSignalled()
	defer stop()
	root, err := rootOf(loaded.Config)
	if err != nil {
		return err
	}
	here := loaded.Config
	if anywhere = anywhere || isDefaultRoot(root) && !exists(root); !anywhere {
		if here, err = settingsAt(here, ""); err != nil {
			return err
		}
		if root, err = checkRoot(here); err != nil { // which sees the real state directory
			return err
		}
	}
	state, err := here.StatePath(root)
	if err != nil {
		return err
	}
	temporary, err := os.MkdirTemp("", programName+"-trial")
	if err != nil {
		return err
	}
	defer func() {
		if err := tree.Remove(temporary); err != nil {
			note("%s is left behind: %v", temporary, err)
		}
	}()
	here.StateDir, here.AuditLog = filepath.Join(temporary, "state"), ""
	if anywhere {
		for _, other := range append([]string{root}, here.MoreRoots...) {
			here.OtherRoots = append(here.OtherRoots, physical(other))
		}
		here.Root, here.MoreRoots, here.ReadRoots, here.ReadDirs, here.WriteDirs = filepath.Join(temporary, "root"), nil, nil, nil, nil
		if err := os.Mkdir(here.Root, 0o700); err != nil {
			return err
		}
	}
	options := assembly.Options{Use: assembly.OneLook, Wrap: assembly.Wrappers{Held: func(port.HeldStore) port.HeldStore { return held.New(state) }}}
	return open(ctx, loaded, here, options, func(ctx context.Context, box session) error {
		box.state = state
		return work(ctx, box)
	})
}

// rootOf returns the root's absolute path, without making the default one.
func rootOf(settings config.Config) (string, error) {
	if settings.Root == "" {
		return config.DefaultRoot()
	}
	return settings.Root, nil
}

func isDefaultRoot(root string) bool {
	usual, err := config.DefaultRoot()
	return err == nil && root == usual
}

// stateAdvice says what a trial cannot find: that the real state directory is unusable.
func stateAdvice(state string) string {
	for dir := range upwards(state) {
		if !exists(dir) {
			continue
		}
		if err := checkWritable(dir); err != nil {
			return fmt.Sprintf("No change can be made, since the state cannot be kept in %s: %v. Set MCP_SANDBOX_STATE_DIR to a directory that you can write.", dir, err)
		}
		break
	}
	return ""
}
