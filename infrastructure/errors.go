// Package infrastructure holds what the adapters in the packages beneath it have in common.
package infrastructure

import "github.com/mcpsandbox/mcp-sandbox/domain"

// InvalidConfig classifies a setting that the sandbox cannot start with. Its message is for the
// machine's owner and never reaches a client, so unlike the domain's errors it may name host paths.
const InvalidConfig domain.Code = "invalid_config"
