// Command dist builds the release files: for each os/arch argument an archive and an MCP bundle, and their
// checksums. It needs only Go, and the same sources give the same bytes. Run it through make dist.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const name = "mcp-sandbox"

var (
	version = flag.String("version", "", "the version in the files' names and the manifest")
	ldflags = flag.String("ldflags", "", "flags for the linker")
	out     = flag.String("out", "dist", "the directory to fill")

	//go:embed manifest.json
	manifest string

	modified = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

type file struct {
	path    string
	mode    fs.FileMode
	content []byte
}

func main() {
	flag.Parse()
	if err := release(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func release(targets []string) error {
	if err := os.MkdirAll(*out, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(*out, "build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	extras, err := extraFiles(scratch)
	if err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		packages, err := pack(scratch, system, arch, extras)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		for _, p := range packages {
			if err := os.WriteFile(filepath.Join(*out, p.path), p.content, p.mode); err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(p.content), p.path)
			fmt.Println(filepath.Join(*out, p.path))
		}
	}
	return os.WriteFile(filepath.Join(*out, "checksums.txt"), sums, 0o644)
}

// extraFiles returns the manual and the shell completions.
func extraFiles(scratch string) ([]file, error) {
	var files []file
	for _, pattern := range []string{"*.md", "LICENSE*", "docs/*.*"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files = append(files, file{filepath.ToSlash(path), 0o644, content})
		}
	}
	native, err := build(scratch, runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	for _, shell := range [][2]string{{"bash", name + ".bash"}, {"zsh", "_" + name}, {"fish", name + ".fish"}, {"powershell", name + ".ps1"}} {
		script, err := exec.Command(native, "completion", shell[0]).Output()
		if err != nil {
			return nil, err
		}
		files = append(files, file{"completions/" + shell[1], 0o644, script})
	}
	return files, nil
}

func build(scratch, system, arch string) (string, error) {
	path := filepath.Join(scratch, system+arch, name)
	if system == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags", *ldflags, "-o", path, "./cmd/"+name)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	return path, cmd.Run()
}

// pack returns one target's archive and bundle. A manifest cannot choose by processor, so each target has its own.
func pack(scratch, system, arch string, extras []file) ([]file, error) {
	path, err := build(scratch, system, arch)
	if err != nil {
		return nil, err
	}
	program := file{path: filepath.Base(path), mode: 0o755}
	if program.content, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	platform, suffix, compress := system, ".tar.gz", tarball
	if system == "windows" {
		platform, suffix, compress = "win32", ".zip", zipped
	}
	stem := strings.Join([]string{name, *version, system, arch}, "_")
	filled := strings.NewReplacer("@VERSION@", *version, "@PROGRAM@", program.path, "@PLATFORM@", platform).Replace(manifest)
	archive, archiveErr := compress(stem+"/", append([]file{program}, extras...))
	bundle, bundleErr := zipped("", []file{{"manifest.json", 0o644, []byte(filled)}, program})
	return []file{{stem + suffix, 0o644, archive}, {stem + ".mcpb", 0o644, bundle}}, errors.Join(archiveErr, bundleErr)
}

func tarball(prefix string, files []file) ([]byte, error) {
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressor)
	for _, f := range files {
		header := &tar.Header{Name: prefix + f.path, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: modified}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return buffer.Bytes(), err
}

func zipped(prefix string, files []file) ([]byte, error) {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, f := range files {
		header := &zip.FileHeader{Name: prefix + f.path, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}
