package driver

import (
	"encoding/gob"
	"os"
	"runtime"
)

// The child's environment. With jobVariable it does the one job in that file, and
// its exit status is all that it says; otherwise it talks over two more descriptors.
const (
	apiVariable = "GPU_REDUCE_DRIVER"
	jobVariable = "GPU_REDUCE_DRIVER_JOB"

	jobsDescriptor, reportsDescriptor = 3, 4
)

func init() {
	api := API(os.Getenv(apiVariable))
	if libraries[api] == nil {
		return
	}
	runtime.LockOSThread() // the current device belongs to a thread
	if file := os.Getenv(jobVariable); file != "" {
		os.Exit(runOnce(api, file))
	}
	serve(api)
	os.Exit(0)
}

func serve(api API) {
	jobs := make(chan *Job)
	go func() {
		for decoder := gob.NewDecoder(os.NewFile(jobsDescriptor, "jobs")); ; {
			job := new(Job)
			if decoder.Decode(job) != nil {
				os.Exit(0) // the parent has gone, and no kernel may outlive it
			}
			jobs <- job
		}
	}()
	encoder := gob.NewEncoder(os.NewFile(reportsDescriptor, "reports"))
	tell := func(r Report) { _ = encoder.Encode(r) } // fails only if the parent has gone
	l := load(api)
	info := l.open()
	tell(Report{Info: info, Err: l.err})
	for l.err == nil {
		tell(l.run(<-jobs, tell))
	}
}

func runOnce(api API, name string) int {
	file, err := os.Open(name)
	job := new(Job)
	if err != nil || gob.NewDecoder(file).Decode(job) != nil {
		return 1
	}
	l := load(api)
	l.open()
	if r := l.run(job, func(Report) {}); r.Err != nil {
		_, _ = os.Stderr.WriteString(r.Err.Error() + "\n")
		return 1
	}
	return 0
}
