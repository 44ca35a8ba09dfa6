//go:build linux

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

const overrun = "```cuda\n__global__ void k(int *p) { p[threadIdx.x + 1] = 1; }\n" +
	"int main() { int *p; cudaMalloc(&p, 128); k<<<1, 32>>>(p); return cudaDeviceSynchronize(); }\n```"

func TestPastedProgramRunsOnlyWhereThatIsAllowed(t *testing.T) {
	s := startCompilerSite(t)
	issue := s.github.NewIssue(overrun)
	comment := s.ask(issue, "")
	wantReduced(t, issue, comment, false)
	wantContains(t, comment, "nothing could be run here", "--allow-programs", "gpu-reduce record --no-gpu")

	// This runner finds nvcc on its own PATH, and the other passes the job on to it.
	start(t, []string{"PATH=" + filepath.Dir(testenv.Nvcc(t, 13)) + ":" + os.Getenv("PATH")}, "runner", "--redis", s.redis.URL, "--allow-programs")
	s.awaitMetric("runners 2")
	wantContains(t, s.say(issue, "stranger", "/reduce"), "just past the end of `p` (128 bytes)", "`nvcc -arch=sm_80 input.cu")
}

// Debian's LLVM 22 has no runtime for the device, so the sandbox must add ours.
func TestPastedOpenMPRunsWithoutADeviceRuntime(t *testing.T) {
	const program = "```c\n#include <stdlib.h>\nint main(void) {\n  int n = 100;\n  double *u = calloc(n, sizeof *u);\n" +
		"#pragma omp target teams distribute parallel for map(u[0:n - 1])\n  for (int i = 0; i < n; i++)\n    u[i] = 1;\n}\n```"
	s := startCompilerSite(t, "--allow-programs")
	wantContains(t, s.ask(s.github.NewIssue(program), "/reduce toolchain=llvm-22"), "maps 99 elements", "reduced.zip")
}

// Each program tries a file of the runner's, its Redis and a listener of this test, and then fails with what it reached.
const (
	probingCUDA = `#include <arpa/inet.h>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
__global__ void k() {}
int main() {
  sockaddr_in to = {AF_INET, htons(%[3]d), {htonl(INADDR_LOOPBACK)}};
  int network = connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr *)&to, sizeof to) == 0;
  fprintf(stderr, "file=%%d redis=%%d network=%%d variable=%%d\n", !access(%[1]q, F_OK), !access(%[2]q, F_OK), network, !!getenv("TOKEN"));
  return 1;
}
`
	probingTriton = `import os, socket, sys, triton
network = socket.socket().connect_ex(("127.0.0.1", %[3]d)) == 0
sys.exit("file=%%d redis=%%d network=%%d variable=%%d" %% (os.path.exists(%[1]q), os.path.exists(%[2]q), network, "TOKEN" in os.environ))
`
)

func TestPastedProgramsStayInTheSandbox(t *testing.T) {
	s := startProgramSite(t, "TOKEN=private")
	secret := filepath.Join(t.TempDir(), "app.pem")
	check(t, os.WriteFile(secret, []byte("#error the-private-key\n"), 0o666))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { check(t, listener.Close()) }()
	var reached atomic.Bool
	go func() {
		if connection, err := listener.Accept(); err == nil {
			reached.Store(true)
			_ = connection.Close()
		}
	}()
	for _, program := range []string{probingCUDA, probingTriton} {
		source := fmt.Sprintf(program, secret, strings.TrimPrefix(s.redis.URL, "unix://"), listener.Addr().(*net.TCPAddr).Port)
		wantContains(t, s.ask(s.github.NewIssue("```\n"+source+"```"), ""), "file=0 redis=0 network=0 variable=0")
	}
	// Nor can its build read the file.
	including := strings.Replace(overrun, "\n", fmt.Sprintf("\n#include %q\n", secret), 1)
	if comment := s.ask(s.github.NewIssue(including), ""); reached.Load() || !strings.Contains(comment, "No such file") || strings.Contains(comment, "the-private-key") {
		t.Errorf("the listener was reached: %t", reached.Load())
	}
}
