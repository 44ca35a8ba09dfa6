// Package manual holds the test of the links in README.md and docs. The examples
// in them are tested in cmd/gpu-reduce, beside the command that they type.
package manual
