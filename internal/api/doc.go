// Package api holds a test that uses every released name with its released type, as a
// program outside this module would. The test is that it compiles; lines are only ever added.
package api
