//go:build !linux

package caseio

import "errors"

const canExchange = false

func exchange(_, _ string) error { return errors.ErrUnsupported }
