// Package memory implements the ports without a disk or a kernel, for tests of the core.
// Each fake but Writes passes the same conformance suite as the adapter that it stands in for.
package memory
