package device

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"time"

	"golang.org/x/sys/unix"
)

var unsafeInName = regexp.MustCompile(`[^\w.]+`)

// lockDevice waits until no other gpu-reduce on this machine is using a GPU,
// whose kernels would eat into our deadline. The lock is not under TMPDIR,
// which differs from user to user and from job to job.
func lockDevice(ctx context.Context, id string) (unlock func(), err error) {
	name := "/tmp/gpu-reduce-" + unsafeInName.ReplaceAllString(id, "-") + ".lock"
	// O_CREATE alone is refused for another user's file in /tmp.
	file, err := os.OpenFile(name, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		_ = file.Chmod(0o644) // whatever the umask
	} else if errors.Is(err, fs.ErrExist) {
		file, err = os.OpenFile(name, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock the GPU: %w", err)
	}
	unlock = func() { _ = file.Close() }
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			unlock()
			return nil, fmt.Errorf("cannot lock %s: %w", name, err)
		}
		select {
		case <-ctx.Done():
			unlock()
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}
