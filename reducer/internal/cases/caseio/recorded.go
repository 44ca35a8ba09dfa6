package caseio

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// ParseModule reads IR, as text or bitcode, and checks it. Errors call it name.
func ParseModule(ctx context.Context, name string, data []byte) (*ir.Module, error) {
	return parseCheckedModule(ctx, name, data)
}

// RemoveOutput removes what Write left in dir, and dir itself if that was all.
// It refuses a folder that is somebody else's.
func RemoveOutput(dir string) error {
	old, err := readLedger(dir)
	if err != nil || old == nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	err = errors.Join(removeFiles(root, append(old, ledgerName)), root.Close())
	_ = os.Remove(dir) // fails if the user keeps files there
	return err
}
