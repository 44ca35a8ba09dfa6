// Command devicecheck is what scripts/device-check builds and runs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cmd/devicecheck/check"
)

func main() {
	err := errors.New("usage: devicecheck pack DIR CASE... | devicecheck run DIR")
	switch args := os.Args[1:]; {
	case len(args) > 2 && args[0] == "pack":
		err = check.Pack(context.Background(), args[1], args[2:], os.Stdout)
	case len(args) == 2 && args[0] == "run":
		err = check.Run(context.Background(), args[1], os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "device-check:", err)
		os.Exit(1)
	}
}
