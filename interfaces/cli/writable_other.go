//go:build !unix

package cli

// checkWritable cannot tell here without making something.
func checkWritable(string) error { return nil }
