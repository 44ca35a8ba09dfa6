//go:build linux

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testredis"
	"github.com/gpu-reduce/gpu-reduce/internal/testwait"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// pool is a queue and real runners, without the bot.
type pool struct {
	*runners.Queue
	t     *testing.T
	redis *testredis.Server
}

func newPool(t *testing.T) pool {
	t.Helper()
	t.Parallel()
	testenv.Tool(t, "bwrap")
	redis := testredis.Start(t)
	queue, err := runners.Open(t.Context(), runners.QueueConfig{RedisURL: redis.URL, DataDir: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { check(t, queue.Close()) })
	return pool{queue, t, redis}
}

func (p pool) addRunner(env []string, flags ...string) *process {
	return start(p.t, env, append([]string{"runner", "--redis", p.redis.URL}, flags...)...)
}

func (p pool) submit(job runners.Job, archive []byte) string {
	job.ID, job.Budget, job.Files = rand.Text(), 10*time.Minute, []runners.File{{Name: "case.zip", Content: archive}}
	check(p.t, p.Submit(p.t.Context(), job))
	return job.ID
}

// await returns the job's state and all that it says.
func (p pool) await(id string) string {
	p.t.Helper()
	var status runners.Status
	testwait.Until(p.t, "the job has ended", func() bool {
		status, _ = p.Status(p.t.Context(), id)
		return status.State != "" && status.State.Ended()
	})
	return fmt.Sprintf("%s: %s%s", status.State, status.Message, status.ReportJSON)
}

func (p pool) replay(job runners.Job, archive []byte) string {
	p.t.Helper()
	job.Mode = runners.Replay
	return p.await(p.submit(job, archive))
}

// exampleWith packs the example launch with more files, or other ones.
func exampleWith(t *testing.T, changes map[string]string) []byte {
	t.Helper()
	example, files := os.DirFS(filepath.Join(testenv.Root(), "examples", "xs-lookup")), fstest.MapFS{}
	names, err := fs.Glob(example, "*")
	check(t, err)
	for _, name := range names {
		data, err := fs.ReadFile(example, name)
		check(t, err)
		files[name] = &fstest.MapFile{Data: data}
	}
	for name, text := range changes {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return zipFiles(t, files)
}

func scriptJob(script string) runners.Job {
	return runners.Job{Command: []string{"sh", "-c", script}}
}

func TestCommandsAreScreened(t *testing.T) {
	p := newPool(t)
	testenv.Tool(t, "opt-22")
	testenv.Tool(t, "opt-19")
	p.addRunner(nil)
	launch := exampleWith(t, nil)
	wantContains(t, p.replay(scriptJob("true"), launch), `"outcome":"unknown"`, "sh is not among the programs")
	// Without a property a compiler is not started, as this launch fails by itself.
	for command, want := range map[string]string{
		"opt -load-pass-plugin=./a.so kernel.ll": "loads code",
		"opt kernel.ll -o /outside/a.ll":         "outside the case",
		"env LD_PRELOAD=./a.so opt kernel.ll":    "sets variables",
	} {
		wantContains(t, p.replay(runners.Job{Command: strings.Fields(command), Property: "output=define"}, launch), want)
	}
	asksVersion := runners.Job{Command: strings.Fields("timeout 600 /home/me/opt-22 --version"), Property: `output=version \d+`}
	wantContains(t, p.replay(asksVersion, launch), "version 22")
	asksVersion.Toolchain = "llvm-19"
	wantContains(t, p.replay(asksVersion, launch), "version 19")
}

func TestRunnerWithoutASandboxStartsNoProgram(t *testing.T) {
	p := newPool(t)
	runner := p.addRunner([]string{"PATH=" + t.TempDir()}, "--allow-programs")
	runner.awaitLog("no sandbox")
	launch := exampleWith(t, nil)
	wantContains(t, p.replay(scriptJob("exit 1"), launch), `"outcome":"unknown"`, "has no sandbox")
	wantContains(t, p.replay(runners.Job{}, exampleWith(t, map[string]string{"kernel.ll": "BC\xc0\xde"})), "does not start llvm-dis")
	wantContains(t, p.replay(runners.Job{}, launch), `"outcome":"fail"`)

	runner.stop(syscall.SIGTERM)
	p.addRunner([]string{"PATH=" + t.TempDir()}, "--allow-programs", "--no-sandbox")
	wantContains(t, p.replay(scriptJob("exit 1"), launch), `"outcome":"fail"`)
}

func TestAllowedProgramStaysInTheSandbox(t *testing.T) {
	p, secret := newPool(t), filepath.Join(t.TempDir(), "app.pem")
	check(t, os.WriteFile(secret, []byte("private"), 0o666))
	p.addRunner([]string{"TOKEN=private"}, "--allow-programs")
	socket := strings.TrimPrefix(p.redis.URL, "unix://")
	script := fmt.Sprintf(`echo "error: saw [$(cat %s 2>/dev/null)$TOKEN$(ls %s /proc/$PPID/fd/1 2>/dev/null | grep socket)$(readlink /proc/$PPID/fd/1)]"; exit 1`, secret, socket)
	wantContains(t, p.replay(scriptJob(script), exampleWith(t, nil)), "saw []")
}

func TestLimitsAreRefusedUnderAMemoryCap(t *testing.T) {
	p := newPool(t)
	p.addRunner(nil, "--memory", "256MiB", "--disk", "64MiB")
	claiming := func(name string, size uint64, copies int) []byte {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for i := range copies {
			_, err := w.CreateRaw(&zip.FileHeader{Name: name + strings.Repeat(fmt.Sprint(i), min(i, 1)), UncompressedSize64: size})
			check(t, err)
		}
		check(t, w.Close())
		return archive.Bytes()
	}
	manifest, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "xs-lookup", "launch.json"))
	check(t, err)
	edited := func(from, to string) []byte {
		return exampleWith(t, map[string]string{"launch.json": strings.Replace(string(manifest), from, to, 1)})
	}
	// Members of a gzip file add up, so a large one costs nothing to make.
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, err = w.Write(bytes.Repeat([]byte("\n"), 1<<20))
	check(t, err)
	check(t, w.Close())

	for want, archive := range map[string][]byte{
		"limit of 16 GiB":           claiming("big", 17<<30, 1),
		"limit of 10000 entries":    claiming("file", 0, 10_001),
		"leads outside the archive": claiming("../file", 0, 1),
		"outside the case":          edited(`"kernel.ll"`, `"/usr/kernel.ll"`),
		"256 GiB":                   edited(`"buffers": [`, `"buffers": [{"name": "vast", "size": 999999999999},`),
		"64 MiB":                    exampleWith(t, map[string]string{"launch.json": strings.Repeat(member.String(), 65)}),
		"1.0 MiB":                   exampleWith(t, map[string]string{"command": strings.Repeat(member.String(), 2)}),
		"256 MiB of memory":         exampleWith(t, map[string]string{"kernel.ll": strings.Repeat(member.String(), 511)}),
	} {
		wantContains(t, p.replay(runners.Job{}, archive), "bad-input: ", want)
	}
	// The limit on an archive's data that is not zeros lies above the cap, which therefore refuses it first.
	const members = 4<<10 + 1
	var dense bytes.Buffer
	w.Reset(&dense)
	check(t, tar.NewWriter(w).WriteHeader(&tar.Header{Name: "dense.bin", Mode: 0o600, Size: members << 20}))
	check(t, w.Close())
	dense.Write(bytes.Repeat(member.Bytes(), members))
	wantContains(t, p.replay(runners.Job{}, dense.Bytes()), "bad-input: ", "256 MiB of memory")
}

func TestKilledRunnersJobResumesFromItsCheckpoint(t *testing.T) {
	p := newPool(t)
	gate := t.TempDir()
	flags := []string{"--allow-programs", "--lease", "1s", "--expose", gate}
	first := p.addRunner(nil, flags...)
	// The script is slow until the gate opens, so that the first runner cannot finish.
	job := scriptJob(`[ -e ` + gate + `/open ] || sleep 0.3; grep -q 'store ' kernel.ll && echo kept`)
	job.Property = "output=kept"
	id := p.submit(job, zipped(t, "recordings/oob"))
	testwait.Until(t, "there is a checkpoint", func() bool {
		return p.redis.Client.HExists(t.Context(), "{gpu-reduce:queue}:job:"+id, "checkpoint").Val()
	})
	first.stop(syscall.SIGKILL)

	check(t, os.WriteFile(filepath.Join(gate, "open"), nil, 0o644))
	p.addRunner(nil, flags...).awaitLog("job started.*resumed=true")
	result := p.await(id)
	samples, err := p.Progress(t.Context(), id)
	check(t, err)
	wantContains(t, result, "reduced: ", "resumed from a checkpoint", `"threads":64`)
	if len(samples) < 2 || !slices.IsSortedFunc(samples, func(a, b runners.Sample) int { return int((a.Seconds - b.Seconds) * 1e6) }) {
		t.Errorf("the samples are %+v", samples)
	}
}

func TestRealCommandsPassTheScreen(t *testing.T) {
	p := newPool(t)
	for _, tool := range []string{"clang-22", "mlir-opt-22", "llc-19", "opt-19"} {
		testenv.Tool(t, tool)
	}
	p.addRunner(nil)
	for _, name := range []string{"crash/clang-crash-reproducer", "crash/clang-hip-metropolis", "crash/mlir-gpu-pipeline", "crash/nvptx-lookback-19", "miscompile/trigger-compare"} {
		wantContains(t, name+p.replay(runners.Job{}, zipped(t, "corpus/"+name)), `"outcome":"fail"`)
	}
	wantContains(t, p.replay(runners.Job{}, zipped(t, "corpus/program/target-segfault")), `"outcome":"unknown"`, "host program")
}
