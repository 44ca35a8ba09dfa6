// Package triton records the Triton kernels of a Python program. A hook, which Python
// loads at start-up, sends each launch with its IR and its tensors. Without a GPU
// the launch runs in the emulator, and the tensors get what it has changed.
package triton

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/socket"
)

//go:embed hook/*.py hook/gpu_reduce_hook/*.py
var hook embed.FS

// DefaultArch is the oldest for which Triton compiles all of its language.
const DefaultArch = "sm_90"

var archName = regexp.MustCompile(`^(sm_\d{2,3}|gfx\d{1,2}[\da-f]{2})$`)

// CheckArch refuses a name that is no architecture's.
func CheckArch(arch string) error {
	if !archName.MatchString(arch) {
		return fmt.Errorf("%q names no architecture; give one such as sm_80, sm_90 or gfx942", arch)
	}
	return nil
}

// A Server answers the hooks of any number of processes.
type Server struct {
	*socket.Server
	keeper *keeper.Keeper
	dir    string
	pids   sync.Map
}

// Listen puts the hook and a socket into a new folder.
func Listen(ctx context.Context, dir string, k *keeper.Keeper) (*Server, error) {
	files, err := fs.Sub(hook, "hook")
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		return nil, err
	}
	s := &Server{keeper: k, dir: dir}
	s.Server, err = socket.Listen(ctx, filepath.Join(dir, "s"), s.serve)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Environment returns the variables that make Python load the hook. Arch is what to compile for without a GPU.
func (s *Server) Environment(arch string) []string {
	if s.keeper.OnGPU {
		arch = ""
	}
	return []string{
		"PYTHONPATH=" + strings.TrimSuffix(s.dir+":"+os.Getenv("PYTHONPATH"), ":"),
		"GPU_REDUCE_TRITON=" + s.Path(), "GPU_REDUCE_TRITON_ARCH=" + arch,
		"TRITON_DISABLE_LINE_INFO=0",
		"TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER=0", // which would go round the hook
	}
}

// Records reports whether a process has imported Triton.
func (s *Server) Records(pid int) bool {
	_, known := s.pids.Load(pid)
	return known
}
