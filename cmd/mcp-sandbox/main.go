// Command mcp-sandbox gives an AI assistant a directory to work in, over the Model Context Protocol.
package main

import (
	"os"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:])) }
