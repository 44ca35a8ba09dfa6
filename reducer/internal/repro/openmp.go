package repro

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// OpenMP's reproducer is C. It calls the kernel as a function, from a region with the launch's teams and threads.
var openMP = dialect{
	file: "repro.c", header: "#include <omp.h>\n#include <stdbool.h>\n#include <stdlib.h>\n",
	build: func(cpu string) []string {
		return []string{"clang", "-O2", "-g", "-fopenmp", "-fopenmp-target-jit", "--offload-arch=" + cpu}
	},
}

var openMPSpellings = strings.NewReplacer(
	"threadIdx.x", "omp_get_thread_num()", "blockIdx.x", "omp_get_team_num()", "blockDim.x", "omp_get_num_threads()", "gridDim.x", "omp_get_num_teams()",
	"__syncthreads();", `_Pragma("omp barrier")`, "__align__(16)", "_Alignas(16)",
)

// onlyInCUDA matches what is left of a kernel's text that OpenMP has no words for.
var onlyInCUDA = regexp.MustCompile(`\b(__[a-z]\w+|atomic[A-Z]\w+|\w+(Idx|Dim)\.[yz]|(float|double|int|char|short|longlong)[24] |asm )`)

func (w *writer) inOpenMP(kernel string) string {
	kernel = openMPSpellings.Replace(strings.TrimPrefix(kernel, "__global__ "))
	if w.kind == failure.WrongResult || slices.ContainsFunc(w.launch.Buffers, func(b launch.Buffer) bool { return b.State != launch.Live }) {
		w.refuse("a wrong result, freed memory and the host's memory are not written for OpenMP")
	}
	if found := onlyInCUDA.FindString(strings.Join(w.globals, "") + kernel); found != "" {
		w.refuse("OpenMP has no words for %s", prose.Code(strings.Trim(found, " (")))
	}
	if strings.Contains(kernel, "min(") || strings.Contains(kernel, "max(") {
		kernel = "#define min(a, b) ((a) < (b) ? (a) : (b))\n#define max(a, b) ((a) > (b) ? (a) : (b))\n\n" + kernel
	}
	return kernel
}

func (s *setUp) launchRegion(kernel string, args []string) {
	var pointers []string
	for _, name := range s.starts {
		pointers = append(pointers, name)
	}
	slices.Sort(pointers)
	clause := ""
	if len(pointers) > 0 {
		clause = " is_device_ptr(" + strings.Join(pointers, ", ") + ")"
	}
	threads := s.launch.Block.Count()
	s.lines = append(s.lines,
		fmt.Sprintf("#pragma omp target teams num_teams(%d) thread_limit(%d)%s\n", s.launch.Grid.Count(), threads, clause),
		fmt.Sprintf("#pragma omp parallel num_threads(%d)\n", threads))
	s.say("%s(%s);", kernel, strings.Join(args, ", "))
}

const openMPHelpers = `#define copy(to, from, size) omp_target_memcpy(to, from, size, 0, 0, omp_get_default_device(), omp_get_initial_device())
#define put(T, to, value) copy(to, &(T){value}, sizeof(T))
char *allocate(size_t size) { return omp_target_alloc(size, omp_get_default_device()); }
char *zeros(size_t size) { char *p = allocate(size); copy(p, calloc(size, 1), size); return p; }
`

func (d dialect) isOpenMP() bool { return d.file == openMP.file }
