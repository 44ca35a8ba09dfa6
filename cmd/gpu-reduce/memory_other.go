//go:build !linux

package main

// Other systems swap, and set no limit that Go would meet.
func tightestMemoryLimit() (limit memoryLimit, known bool) { return limit, false }
