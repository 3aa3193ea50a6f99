package application

import (
	"context"
	"crypto/sha256"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// Info describes what a path leads to, under that path's own name.
type Info struct {
	domain.Entry
	Target    *domain.RelativePath // where the path ends, if it is a link
	SHA256    domain.Digest        // of a file
	MediaType string               // of a binary file
	Text      *text.Survey         // of a text file
}

// Info describes a file or directory. It reads a file once, in bounded memory. A link that leads
// nowhere is described as a link.
func (f *Files) Info(ctx context.Context, path domain.RelativePath) (Info, error) {
	var info Info
	err := runRead(ctx, f.guard, "Files.Info", func(v *guard.View) error {
		own, err := v.Lstat(path)
		if err != nil {
			return err
		}
		if info.Entry, err = v.Probe(path); err != nil {
			return err
		}
		if target := info.Path; own.Kind == domain.Link {
			info.Target = &target
		}
		switch {
		case own.Kind == domain.Link && info.Kind == domain.Missing:
			info.Entry = own
		case info.Kind == domain.File, info.Kind == domain.Missing: // opening says what was meant
			err = withFile(v, path, text.Encoding{}, func(file *text.File, entry domain.Entry) (err error) {
				info.Size, info.Modified = entry.Size, entry.Modified
				if !file.IsText() {
					info.MediaType, _ = text.MediaType(entry.Path.Name(), file.Head())
				}
				sum := sha256.New()
				info.Text, err = file.Survey(ctx, sum)
				info.SHA256 = domain.Digest(sum.Sum(nil))
				return err
			})
		}
		info.Path = path
		return err
	})
	return info, err
}

// Stat describes what path leads to. Unlike Info, it does not read the file.
func (f *Files) Stat(ctx context.Context, path domain.RelativePath) (entry domain.Entry, err error) {
	err = runRead(ctx, f.guard, "Files.Stat", func(view *guard.View) error {
		entry, err = view.Stat(path)
		return err
	})
	return entry, err
}
