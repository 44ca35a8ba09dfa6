package caseio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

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

func faultf(file, format string, args ...any) *InputError {
	return &InputError{File: file, Message: fmt.Sprintf(format, args...)}
}

// unreadable turns a failure to read a file into the user's terms, without the
// system's path. Errors that are in those terms already pass through.
func unreadable(file string, err error) error {
	if _, ok := errors.AsType[*InputError](err); ok || interrupted(err) {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return faultf(file, "no such file or folder; check the path")
	}
	if system, ok := errors.AsType[*fs.PathError](err); ok {
		return faultf(file, "cannot be read: %v", system.Err)
	}
	return faultf(file, "is damaged or cut short (%v); make or copy it again", err)
}

func interrupted(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}
