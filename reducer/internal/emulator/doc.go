// Package emulator runs a kernel launch on the CPU and checks every step of it.
//
// Whatever is not modelled ends the run with an *UnknownError once a thread
// reaches it; nothing is guessed. docs/emulator.md lists what is modelled.
package emulator
