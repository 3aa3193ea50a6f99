// Package worker runs parsers in copies of this program, so that one which hangs, crashes or eats memory can be
// ended without the server. A worker is not given the path of the one file that it reads: it asks the server for each block.
package worker

import (
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
)

const (
	variable = "MCP_SANDBOX_DOCUMENT_WORKER" // with the argument, it makes this program a worker
	argument = "--document-worker"
	greeting = "mcp-sandbox document worker\n" // a program that embeds the sandbox may have printed something before

	blockLength  = 128 << 10
	exitOfMemory = 77
	exitOfPanic  = 2 // as Go exits
)

// Task is what a Job asks for.
type Task uint8

// The tasks.
const (
	Extract Task = iota + 1
	Draw
	Fit
)

// Job is one thing to do with one file.
type Job struct {
	Task      Task
	Format    document.Format
	Selection document.Selection
	Page      int
	CacheDir  string // where compiled PDFium is kept
}

// Result has the field that the Task fills.
type Result struct {
	Text    document.Text
	Picture document.Picture
}

// order goes to a worker: a job and its file's size, or the block that the worker asked for.
type order struct {
	Job   Job
	Size  int64
	Block []byte
}

// report comes from a worker. Unless it is Done, it asks for the block that starts at an offset.
type report struct {
	Offset int64

	Done    bool
	Result  Result
	Code    domain.Code // of an error
	Message string
}
