package application

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unsafe"

	"github.com/mcpsandbox/mcp-sandbox/application/guard"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/text"
)

// WriteRequest gives a file its whole content.
type WriteRequest struct {
	Path           domain.RelativePath
	Content        string
	Encoding       string // a charset or "base64"; empty keeps a text file's own, and is UTF-8 otherwise
	Raw            bool   // Content is the exact bytes, whatever the file held
	Executable     *bool  // nil keeps a file's mode
	ExpectedSHA256 string // if given, the file must hold content with this digest
}

// AppendRequest adds to a file's end. Its fields are those of a WriteRequest.
type AppendRequest struct {
	Path     domain.RelativePath
	Content  string
	Encoding string
	Raw      bool
}

// Written says what a write or an append did.
type Written struct {
	Change   domain.Change
	Bytes    int64
	Created  bool
	Encoding text.Encoding
	BareLF   bool // the file had CRLF endings, and the content, which was written as given, has LF
	Broken   bool // the file's name promises a kind of document, and its content is now none
}

// Write creates or replaces a file, and its missing parents.
func (f *Files) Write(ctx context.Context, request WriteRequest) (written Written, err error) {
	written.Change, err = runUpdate(ctx, f.guard, "Files.Write", func(tx *guard.Tx) error {
		if err := checkUnchanged(ctx, &tx.View, request.Path, request.ExpectedSHA256); err != nil {
			return err
		}
		content := AppendRequest{request.Path, request.Content, request.Encoding, request.Raw}
		data, err := written.encode(ctx, tx, content, (*text.File).Overwrite)
		if err != nil {
			return err
		}
		written.Broken = text.BreaksFormat(request.Path.Name(), data)
		return tx.Write(request.Path, data, guard.WriteOptions{Executable: request.Executable})
	})
	return written, err
}

// Append adds to a file's end, creating the file if it is missing. Its cost does not grow with the file.
func (f *Files) Append(ctx context.Context, request AppendRequest) (written Written, err error) {
	written.Change, err = runUpdate(ctx, f.guard, "Files.Append", func(tx *guard.Tx) error {
		data, err := written.encode(ctx, tx, request, (*text.File).Extend)
		if err != nil {
			return err
		}
		isText := !request.Raw && !strings.EqualFold(strings.TrimSpace(request.Encoding), "base64")
		written.Broken = isText && text.IsBinaryDocument(request.Path.Name()) && !written.Created
		return tx.Append(request.Path, data)
	})
	return written, err
}

// fitting encodes text to suit a file that exists.
type fitting func(*text.File, context.Context, string, text.Encoding) (text.Saved, error)

// encode turns a request's content into bytes, and notes how.
func (w *Written) encode(ctx context.Context, tx *guard.Tx, request AppendRequest, fit fitting) ([]byte, error) {
	named, isBase64, err := parseEncoding(&tx.View, request.Path, request.Encoding)
	if err != nil {
		return nil, err
	}
	current, _ := tx.View.Probe(request.Path) // the write itself reports what is wrong with the path
	saved := text.Saved{Bytes: request.Content}
	switch {
	case request.Raw:
	case isBase64:
		saved.Bytes, err = decodeBase64(request.Content)
	case current.Kind != domain.File:
		saved, err = named.Save(request.Content)
	default:
		err = withFile(&tx.View, request.Path, text.Encoding{}, func(file *text.File, _ domain.Entry) (err error) {
			saved, err = fit(file, ctx, request.Content, named)
			return err
		})
	}
	w.Bytes, w.Created = int64(len(saved.Bytes)), current.Kind == domain.Missing
	w.Encoding, w.BareLF = saved.Encoding, saved.BareLF
	return bytesOf(saved.Bytes), err
}

// bytesOf lends a file's whole content to code that only reads it. Copies, and collecting them, are a tenth of the time of a large write.
func bytesOf(content string) []byte { return unsafe.Slice(unsafe.StringData(content), len(content)) }

// decodeBase64 takes either alphabet, with or without padding and line breaks.
func decodeBase64(content string) (string, error) {
	content = strings.TrimSpace(content)
	alphabet := base64.StdEncoding
	if strings.Contains(content, "-") || strings.Contains(content, "_") {
		alphabet = base64.URLEncoding
	}
	if !strings.HasSuffix(content, "=") {
		alphabet = alphabet.WithPadding(base64.NoPadding)
	}
	data, err := alphabet.DecodeString(content)
	if err != nil {
		return "", domain.InvalidArgument.Errorf("content is not base64 (%v); encode it, or leave encoding out to write it as text", err)
	}
	return string(data), nil
}

// checkUnchanged fails with Conflict unless the file has the expected digest. No digest expects nothing.
func checkUnchanged(ctx context.Context, v *guard.View, path domain.RelativePath, expected string) error {
	if expected == "" {
		return nil
	}
	digest, err := hex.DecodeString(strings.TrimSpace(expected))
	if err != nil || len(digest) != sha256.Size {
		return domain.AskForDigest.For(domain.InvalidArgument.Errorf("expected_sha256 must be 64 hexadecimal digits"))
	}
	if entry, err := v.Probe(path); err == nil && entry.Kind == domain.Missing {
		return domain.Conflict.Errorf("%q does not exist, so it cannot match expected_sha256; leave that out to create it", path)
	}
	return withFile(v, path, text.Encoding{}, func(file *text.File, _ domain.Entry) error {
		sum := sha256.New()
		if _, err := file.Survey(ctx, sum); err != nil {
			return err
		}
		if actual := domain.Digest(sum.Sum(nil)); actual != domain.Digest(digest) {
			return domain.Conflict.Errorf("%q has changed: its sha256 is now %s; read it again before changing it", path, actual)
		}
		return nil
	})
}
