package sandbox

import (
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure"
)

// The kinds of failure, for errors.Is. A cancelled call fails with its context's error.
const (
	ErrForbidden        = domain.Forbidden        // the boundary or the policy says no: the security error
	ErrQuotaExceeded    = domain.QuotaExceeded    // errors.As gives a *QuotaError
	ErrPermissionDenied = domain.PermissionDenied // the operating system says no
	ErrNotFound         = domain.FileNotFound
	ErrFileTooLarge     = domain.FileTooLarge
	ErrInvalidPath      = domain.InvalidPath
	ErrInvalidArgument  = domain.InvalidArgument
	ErrAlreadyExists    = domain.AlreadyExists
	ErrNotEmpty         = domain.NotEmpty
	ErrNoMatch          = domain.NoMatch
	ErrAmbiguousMatch   = domain.AmbiguousMatch
	ErrConflict         = domain.Conflict // someone else changed the path afterwards
	ErrTimeout          = domain.Timeout
	ErrRateLimited      = domain.RateLimited
	ErrUnavailable      = domain.Unavailable // this machine cannot do it, or the sandbox is closed
	ErrInvalidConfig    = infrastructure.InvalidConfig
)

// Error is a failure with a Code, which is one of the constants above, a Message and,
// if a rule refused, that Rule. Except for
// [ErrInvalidConfig], the message holds no host path, so it is safe to show to a model.
type Error = domain.Error

// QuotaError holds the Used, Limit and Requested bytes behind [ErrQuotaExceeded].
type QuotaError = domain.QuotaError
