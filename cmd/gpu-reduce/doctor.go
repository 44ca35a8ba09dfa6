package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"text/tabwriter"

	"github.com/gpu-reduce/gpu-reduce/internal/redisclient"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

type doctorCommand struct {
	Redis  string `env:"GPU_REDUCE_REDIS" placeholder:"URL" help:"A Redis to check, in place of looking for redis-server."`
	Device bool   `help:"Only prove the GPU: run built-in launches on it and in the emulator, and print every difference."`
}

func (*doctorCommand) Help() string {
	return "Reducing a launch in the emulator needs none of these, so the exit status is 0 whatever is missing.\n\n" +
		"With --device it is 0 if the GPU agrees with the emulator, 1 if it differs, and 3 if it could not be checked."
}

func (c *doctorCommand) Run(ctx context.Context) error {
	if c.Device {
		return checkDevices(ctx, os.Stdout)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, d := range append(reducer.Diagnose(ctx), diagnoseSandbox(ctx), c.diagnoseRedis(ctx)) {
		if d.OK {
			_, _ = fmt.Fprintf(table, "ok\t%s\t%s\n", d.Name, d.Detail)
		} else {
			_, _ = fmt.Fprintf(table, "no\t%s\tfor %s\n\t\t%s\n", d.Name, d.NeededBy, d.Detail)
		}
	}
	return table.Flush()
}

func diagnoseSandbox(ctx context.Context) reducer.Diagnosis {
	path, err := runners.FindSandbox(ctx)
	d := reducer.Diagnosis{Name: "sandbox", NeededBy: "a runner's jobs that start compilers", OK: err == nil, Detail: path}
	if err != nil {
		d.Detail = err.Error()
	}
	return d
}

func (c *doctorCommand) diagnoseRedis(ctx context.Context) reducer.Diagnosis {
	d := reducer.Diagnosis{Name: "Redis", NeededBy: "serve, runner"}
	if c.Redis == "" {
		path, err := exec.LookPath("redis-server")
		if d.OK, d.Detail = err == nil, path; err != nil {
			d.Detail = "redis-server is not on PATH; apt install redis-server, or give --redis URL"
		}
		return d
	}
	client, err := redisclient.Connect(ctx, c.Redis)
	if err != nil {
		d.Detail = err.Error() + "; start it, or correct --redis"
		return d
	}
	defer func() { _ = client.Close() }()
	risks := redisclient.DurabilityRisks(ctx, client)
	if d.OK, d.Detail = len(risks) == 0, "answers, and is durable"; !d.OK {
		d.Detail = "answers, but may lose accepted jobs; " + strings.Join(risks, "; ")
	}
	return d
}
