package cases

import "fmt"

// An InputError is a fault in what the user gave.
type InputError struct {
	File    string // relative to the case, or the path that the user gave
	Line    int    // 0 if unknown
	Column  int    // 0 if unknown
	Field   string // "args[2]", or ""
	Message string // what is wrong, and the cure
}

func (e *InputError) Error() string {
	place := e.File
	if e.Line != 0 {
		place += fmt.Sprintf(":%d", e.Line)
	}
	if e.Column != 0 {
		place += fmt.Sprintf(":%d", e.Column)
	}
	if e.Field != "" {
		place += ": " + e.Field
	}
	return place + ": " + e.Message
}

// A ToolError says that this machine lacks a program that the input needs. The
// input itself may be sound.
type ToolError struct {
	File    string
	Message string // what is missing, and how to install it
}

func (e *ToolError) Error() string { return e.File + ": " + e.Message }
