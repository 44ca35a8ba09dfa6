package caseio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
)

func faultf(file, format string, args ...any) *cases.InputError {
	return &cases.InputError{File: file, Message: fmt.Sprintf(format, args...)}
}

// unreadable turns a failure to read a file into the user's terms, without the
// system's path. Errors that are in those terms already pass through.
func unreadable(file string, err error) error {
	if _, ok := errors.AsType[*cases.InputError](err); ok || interrupted(err) {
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
