package command

import (
	"regexp"
	"strings"
)

// WithLLVMFlags returns a run with options of LLVM itself, which clang and lld take behind -mllvm.
func (c *Command) WithLLVMFlags(flags ...string) *Command {
	for _, flag := range flags {
		if strings.Contains(c.Name(), "clang") || strings.HasSuffix(c.Name(), "lld") {
			c = c.With("-mllvm")
		}
		c = c.With(flag)
	}
	return c
}

var bisectLine = regexp.MustCompile(`(?m)^BISECT: running pass \(\d+\) (.+?) on `)

// BisectedPasses returns the passes that a log of -opt-bisect-limit says have run, in order.
func BisectedPasses(log string) (passes []string) {
	for _, line := range bisectLine.FindAllStringSubmatch(log, -1) {
		passes = append(passes, line[1])
	}
	return passes
}
