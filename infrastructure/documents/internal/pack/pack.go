// Package pack opens the zip files of XML that Office and OpenDocument files are, within limits.
package pack

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const (
	maxUnpacked = 256 << 20 // of the parts that are read, which pictures never are

	compoundMark = "\xD0\xCF\x11\xE0" // starts an encrypted Office file, and one in the formats before 2007
)

// Limits bound what reading a package holds in memory.
type Limits struct {
	directory int64 // bytes of the zip's list of entries
	token     int   // bytes of one tag or text
	partNodes int   // elements, attributes and texts, of a part that is held whole
	treeBytes int   // of such a part, or of one item in a stream
	kept      int   // bytes that a reader holds on to, which it tells Keep
}

// A worker is ended if it outgrows its memory. The server cannot be, so it allows little more than workbooks need.
var (
	InWorker = Limits{directory: 32 << 20, token: 16 << 20, partNodes: 3_000_000, treeBytes: maxUnpacked, kept: 1 << 30}
	InServer = Limits{directory: 4 << 20, token: 2 << 20, partNodes: maxItemNodes, treeBytes: 32 << 20, kept: 160 << 20}
)

// ErrEncrypted is the answer to a file that needs a password.
var ErrEncrypted = domain.InvalidArgument.Errorf("it is encrypted; save a copy without the password")

// Damaged words a parser's error. One that is worded already, or that tells of a context's end, stays as it is.
func Damaged(err error) error {
	if _, worded := errors.AsType[*domain.Error](err); err == nil || worded || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return domain.InvalidArgument.Wrapf(err, "it is damaged, or not what its name says (%.120s)", err.Error())
}

// Package is an open zip file. It serves one goroutine.
type Package struct {
	Entries []*zip.File

	ctx      context.Context
	parts    map[string]*zip.File // by lower-case name, since Office ignores case
	limits   Limits
	unpacked uint64
	kept     int
}

// Open reads a zip's list of entries. Reading a part fails once ctx has ended.
func Open(ctx context.Context, file *io.SectionReader, limits Limits) (*Package, error) {
	mark := make([]byte, len(compoundMark))
	if _, err := file.ReadAt(mark, 0); err == nil && string(mark) == compoundMark {
		return nil, domain.InvalidArgument.Errorf("it is encrypted, or in an Office format from before 2007; save a copy as DOCX, XLSX or PPTX, without a password")
	}
	source := &rationed{source: file, most: limits.directory}
	archive, err := zip.NewReader(source, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is ever used as a path
		return nil, Damaged(err)
	}
	source.most = math.MaxInt64
	p := &Package{Entries: archive.File, ctx: ctx, limits: limits, parts: make(map[string]*zip.File, len(archive.File))}
	for _, entry := range archive.File {
		p.parts[key(entry.Name)] = entry
	}
	return p, nil
}

func key(name string) string { return strings.ToLower(strings.ReplaceAll(name, "\\", "/")) }

type rationed struct {
	source     io.ReaderAt
	read, most int64
}

func (r *rationed) ReadAt(data []byte, at int64) (int, error) {
	if r.read += int64(len(data)); r.read > r.most {
		return 0, domain.FileTooLarge.Errorf("its list of entries is larger than %s", domain.FormatSize(r.most))
	}
	return r.source.ReadAt(data, at)
}

// Keep counts bytes that a reader holds on to from a stream, and fails when they pass the limit.
func (p *Package) Keep(bytes int) error {
	if p.kept += bytes; p.kept > p.limits.kept {
		return domain.FileTooLarge.Errorf("its sheets' names, styles and shared texts need more than %s of memory", domain.FormatSize(int64(p.limits.kept)))
	}
	return nil
}

// Has reports whether there is such a part.
func (p *Package) Has(name string) bool { return p.parts[key(name)] != nil }

// IsEncrypted reports whether an entry needs a password.
func IsEncrypted(entry *zip.File) bool { return entry.Flags&1 != 0 }

// open trusts the size that an entry declares, because archive/zip fails on one that unpacks to more.
func (p *Package) open(name string) (io.Reader, error) {
	entry := p.parts[key(name)]
	switch {
	case entry == nil:
		return nil, Damaged(errors.New("it lacks " + name))
	case IsEncrypted(entry):
		return nil, ErrEncrypted
	case entry.UncompressedSize64 > maxUnpacked-p.unpacked:
		return nil, domain.FileTooLarge.Errorf("it unpacks to more than %s", domain.FormatSize(maxUnpacked))
	}
	p.unpacked += entry.UncompressedSize64
	part, err := entry.Open()
	return part, Damaged(err)
}
