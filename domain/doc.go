// Package domain holds the sandbox's vocabulary and rules: paths, policy, quota, changes and errors.
// It does no I/O.
package domain
