package sandbox_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpsandbox/mcp-sandbox/interfaces/sandbox"
)

func ExampleSandbox_Run() {
	ctx := context.Background()
	box, err := sandbox.OpenTemporary(ctx, sandbox.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()

	result, err := box.Run(ctx, sandbox.Command{Script: "sort | tee sorted.txt", Stdin: "b\na\n"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q, exit code %d, change %d\n", result.Output, result.ExitCode, result.Change.ID)
	// Output: "a\nb\n", exit code 0, change 1
}

func ExampleSandbox_LoadResolver() {
	ctx := context.Background()
	box, err := sandbox.OpenTemporary(ctx, sandbox.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()
	if _, err := box.Write(ctx, "year.py", []byte("def resolve(text):\n    return int(text[-4:])\n")); err != nil {
		log.Fatal(err)
	}

	resolver, err := box.LoadResolver(ctx, "year.py", "")
	if err != nil {
		log.Fatal(err)
	}
	defer resolver.Close()
	for _, line := range []string{"born in 1984", "moved in 2001"} {
		result, err := resolver.Call(ctx, line)
		fmt.Println(string(result.Value), err)
	}
	// Output:
	// 1984 <nil>
	// 2001 <nil>
}
