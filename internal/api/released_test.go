package api_test

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// is compiles only if its argument can be used as a T.
func is[T any](T) {}

// Package reducer.
func _() {
	is[func(context.Context, []string, reducer.AnalyzeOptions) (*reducer.Analysis, error)](reducer.Analyze)
	is[func(string, string) error](reducer.CheckOutput)
	is[func(context.Context, reducer.Backend, map[string]uint64) (reducer.Limits, error)](reducer.DeviceLimits)
	is[func(context.Context) []reducer.Diagnosis](reducer.Diagnose)
	is[reducer.Outcome](reducer.Fail)
	is[reducer.Keep](reducer.KeepCause)
	is[reducer.Keep](reducer.KeepSite)
	is[func(context.Context, string, ...string) (*reducer.Case, error)](reducer.Load)
	is[func(context.Context, string, string, ...string) (*reducer.Case, error)](reducer.LoadKernel)
	is[func(string, map[string]uint64) (reducer.Limits, error)](reducer.NewLimits)
	is[reducer.Backend](reducer.OnCUDA)
	is[reducer.Backend](reducer.OnEmulator)
	is[reducer.Backend](reducer.OnHIP)
	is[reducer.Backend](reducer.OnOpenMP)
	is[reducer.Backend](reducer.OnScript)
	is[func(context.Context, string, io.Writer) error](reducer.Pack)
	is[reducer.Outcome](reducer.Pass)
	is[func(context.Context, string, io.Writer) error](reducer.Print)
	is[func(context.Context, []string, reducer.RecordOptions) (*reducer.RecordSummary, error)](reducer.Record)
	is[func(context.Context, *reducer.Case, reducer.Options) *reducer.Result](reducer.Reduce)
	is[func(context.Context, *reducer.Case, reducer.Options) *reducer.Result](reducer.Replay)
	is[func(context.Context, *reducer.Case, *reducer.Case, reducer.Options) *reducer.Result](reducer.Resume)
	is[reducer.Outcome](reducer.Unknown)
	is[func(context.Context, string) error](reducer.WriteSDK)
}

func _(v reducer.Analysis) {
	is[int](v.Version)
	is[reducer.Outcome](v.Outcome)
	is[string](v.Limits[0].Kernel)
	is[string](v.Limits[0].Name)
	is[uint64](v.Limits[0].Used)
	is[bool](v.Limits[0].AtLeast)
	is[*uint64](v.Limits[0].Limit)
	is[bool](v.Limits[0].OK)
	is[string](v.Limits[0].Source)
	is[string](v.Limits[0].Variables[0].Name)
	is[uint64](v.Limits[0].Variables[0].Bytes)
	is[string](v.Limits[0].Variables[0].File)
	is[int](v.Limits[0].Variables[0].Line)
	is[uint64](v.LineBytes)
	is[string](v.Accesses[0].Function)
	is[string](v.Accesses[0].File)
	is[int](v.Accesses[0].Line)
	is[int](v.Accesses[0].Column)
	is[string](v.Accesses[0].Access.Access)
	is[uint64](v.Accesses[0].Size)
	is[uint64](v.Accesses[0].Executions)
	is[float64](v.Accesses[0].Average)
	is[uint64](v.Accesses[0].Min)
	is[uint64](v.Accesses[0].Max)
	is[bool](v.Accesses[0].Finding)
	is[string](v.Accesses[0].Buffer)
	is[*int64](v.Accesses[0].Stride)
	is[uint64](v.Accesses[0].TotalLines)
	is[uint64](v.Accesses[0].IdealLines)
	is[string](v.BankConflicts[0].Function)
	is[string](v.BankConflicts[0].File)
	is[int](v.BankConflicts[0].Line)
	is[int](v.BankConflicts[0].Column)
	is[string](v.BankConflicts[0].Access.Access)
	is[uint64](v.BankConflicts[0].Size)
	is[uint64](v.BankConflicts[0].Executions)
	is[float64](v.BankConflicts[0].Average)
	is[uint64](v.BankConflicts[0].Min)
	is[uint64](v.BankConflicts[0].Max)
	is[bool](v.BankConflicts[0].Finding)
	is[string](v.BankConflicts[0].Buffer)
	is[*int64](v.BankConflicts[0].Stride)
	is[uint64](v.BankConflicts[0].TotalPasses)
	is[uint64](v.BankConflicts[0].IdealPasses)
	is[[]string](v.Notes)
	is[func() []byte](v.JSON)
	is[func() string](v.Text)
}

func _(v reducer.AnalyzeOptions) {
	is[reducer.Limits](v.Limits)
	is[uint64](v.LineBytes)
	is[int](v.Jobs)
	is[func(reducer.Progress)](v.Progress)
}

var _ reducer.Backend

func _(v reducer.Case) {
	is[func(context.Context, string) (*reducer.Case, error)](v.WithKernelFrom)
}

func _(v reducer.Diagnosis) {
	is[string](v.Name)
	is[string](v.NeededBy)
	is[bool](v.OK)
	is[string](v.Detail)
}

func _(v reducer.InputError) {
	is[string](v.File)
	is[int](v.Line)
	is[int](v.Column)
	is[string](v.Field)
	is[string](v.Message)
	is[func() string](v.Error)
}

var _ reducer.Keep

var _ reducer.Limits

func _(v reducer.Options) {
	is[reducer.Keep](v.Keep)
	is[reducer.Limits](v.Limits)
	is[reducer.Backend](v.On)
	is[[]string](v.Command)
	is[time.Duration](v.Timeout)
	is[float64](v.AbsoluteTolerance)
	is[float64](v.RelativeTolerance)
	is[string](v.Property)
	is[int](v.Jobs)
	is[func(reducer.Progress)](v.Progress)
	is[func(func() ([]byte, error))](v.Checkpoint)
	is[func([]string) ([]string, error)](v.Resolve)
	is[bool](v.AllowPrograms)
	is[func() error](v.Validate)
}

var _ reducer.Outcome

func _(v reducer.Progress) {
	is[string](v.Step)
	is[uint64](v.Blocks)
	is[uint64](v.TotalBlocks)
	is[int](v.Instructions)
	is[uint64](v.Threads)
	is[int](v.Runs)
}

func _(v reducer.RecordOptions) {
	is[string](v.Dir)
	is[bool](v.NoGPU)
	is[bool](v.All)
	is[string](v.Kernel)
	is[int](v.Launch)
	is[[]string](v.Modules)
	is[io.Reader](v.Stdin)
	is[io.Writer](v.Stdout)
	is[io.Writer](v.Stderr)
}

func _(v reducer.RecordSummary) {
	is[int](v.Launches)
	is[[]string](v.Cases)
	is[string](v.Failure)
	is[string](v.Unknown)
	is[error](v.ProgramError)
}

func _(v reducer.Report) {
	is[int](v.Version)
	is[reducer.Outcome](v.Outcome)
	is[string](v.Reason)
	is[string](v.Failure.Kind)
	is[string](v.Failure.Signature)
	is[string](v.Failure.Title)
	is[string](v.Failure.Buffer)
	is[*int64](v.Failure.Offset)
	is[uint64](v.Failure.Size)
	is[string](v.Failure.Message)
	is[string](v.Failure.Pass)
	is[string](v.Failure.Limit)
	is[string](v.Failure.Other.File)
	is[int](v.Failure.Other.Line)
	is[int](v.Failure.Other.Column)
	is[string](v.Failure.Other.Function)
	is[string](v.Failure.Other.Access)
	is[[3]uint32](*v.Failure.Other.Block)
	is[[3]uint32](*v.Failure.Other.Thread)
	is[string](v.Failure.Cause.File)
	is[int](v.Failure.Cause.Line)
	is[int](v.Failure.Cause.Column)
	is[string](v.Failure.Cause.Function)
	is[string](v.Failure.Cause.Access)
	is[[3]uint32](*v.Failure.Cause.Block)
	is[[3]uint32](*v.Failure.Cause.Thread)
	is[string](v.Failure.CrashedIn)
	is[[]string](v.Failure.Frames)
	is[int](v.Before.Instructions)
	is[uint64](v.Before.Threads)
	is[uint64](v.Before.Bytes)
	is[int](v.Before.Lines)
	is[int](v.After.Instructions)
	is[uint64](v.After.Threads)
	is[uint64](v.After.Bytes)
	is[int](v.After.Lines)
	is[int](v.Runs.Emulator)
	is[int](v.Runs.External)
	is[string](v.Command)
	is[int](v.FailureRate.Failed)
	is[int](v.FailureRate.Runs)
	is[bool](v.Stopped)
	is[float64](v.Seconds)
	is[[]string](v.ConfirmedOn)
	is[string](v.Hints[0].Role)
	is[string](v.Hints[0].File)
	is[int](v.Hints[0].Line)
	is[string](v.Hints[0].Text)
	is[[]string](v.Notes)
	is[func() []byte](v.JSON)
	v.SetFailure(nil, nil)
	v.SetHints(nil)
	v.SetMiscompile(nil, "", nil)
	_ = v.SetSymptom
}

func _(v reducer.Result) {
	is[*reducer.Report](v.Report)
	is[*reducer.Case](v.Reduced)
	is[func(string, string) error](v.Save)
	is[func(string) string](v.Text)
}

func _(v reducer.ToolError) {
	is[string](v.File)
	is[string](v.Message)
	is[func() string](v.Error)
}

// Package runners.
func _() {
	is[runners.State](runners.BadInput)
	is[runners.State](runners.Cancelled)
	is[func(context.Context, io.Reader, io.Writer) error](runners.Child)
	is[string](runners.CommitsLabel)
	is[runners.State](runners.Failed)
	is[func(context.Context) (string, error)](runners.FindSandbox)
	is[string](runners.KernelsLabel)
	is[runners.State](runners.NotReduced)
	is[func(context.Context, runners.QueueConfig) (*runners.Queue, error)](runners.Open)
	is[runners.State](runners.Parked)
	is[runners.State](runners.Queued)
	is[runners.Mode](runners.Reduce)
	is[runners.State](runners.Reduced)
	is[runners.Mode](runners.Replay)
	is[runners.State](runners.Replayed)
	is[func(context.Context, runners.RunnerConfig) error](runners.Run)
	is[runners.State](runners.Running)
}

func _(v runners.Commit) {
	is[string](v.Repository)
	is[string](v.SHA)
}

func _(v runners.File) {
	is[string](v.Name)
	is[[]byte](v.Content)
}

func _(v runners.Job) {
	is[string](v.ID)
	is[runners.Mode](v.Mode)
	is[[]runners.File](v.Files)
	is[string](v.Keep)
	is[string](v.Property)
	is[string](v.On)
	is[[]string](v.Command)
	is[time.Duration](v.Budget)
	is[string](v.Toolchain)
	is[*runners.Commit](v.Commit)
	is[bool](v.Rebuild)
	is[[]string](v.Labels)
	is[string](v.Repository)
	is[string](v.User)
	is[string](v.Group)
	is[string](v.ResultURL)
	is[func() error](v.Check)
	is[func() []string](v.Needs)
}

func _(v runners.Load) {
	is[int](v.Queued)
	is[int](v.Running)
	is[int](v.Runners)
	is[map[string]int](v.Waiting)
	is[map[string]int](v.Demand)
}

func _(v runners.Machine) {
	is[map[string]string](v.Toolchains)
	is[string](v.CommitToolchain)
	is[string](v.CommitKernels)
	is[[]string](v.AllowTools)
	is[bool](v.AllowPrograms)
	is[bool](v.NoSandbox)
	is[string](v.GPU)
	is[[]string](v.Expose)
	is[uint64](v.Memory)
	is[uint64](v.Disk)
	is[int](v.Processes)
	is[int](v.Cores)
	is[func(context.Context, runners.Job) (runners.Status, []byte, error)](v.Do)
}

var _ runners.Mode

func _(v runners.Queue) {
	is[func(context.Context, string) error](v.Cancel)
	is[func() error](v.Close)
	is[func(context.Context, string, string) error](v.Collect)
	is[func(context.Context) (runners.Load, error)](v.Load)
	is[func(context.Context, string) (io.ReadSeekCloser, error)](v.OpenResult)
	is[func(context.Context, string) ([]runners.Sample, error)](v.Progress)
	is[func() string](v.RedisURL)
	is[func(context.Context) ([]runners.Runner, error)](v.Runners)
	is[func(context.Context, string) (runners.Status, error)](v.Status)
	is[func(context.Context, runners.Job) error](v.Submit)
	is[func(context.Context, int) ([]runners.Summary, error)](v.Unfinished)
	is[func(context.Context, func(string))](v.Watch)
}

func _(v runners.QueueConfig) {
	is[string](v.RedisURL)
	is[string](v.DataDir)
	is[int](v.UserQuota)
	is[string](v.StoreURL)
	is[time.Duration](v.Retention)
}

func _(v runners.RefusedError) {
	is[string](v.Reason)
	is[func() string](v.Error)
}

func _(v runners.Runner) {
	is[string](v.Name)
	is[[]string](v.Labels)
	is[[]string](v.Toolchains)
	is[bool](v.Sandboxed)
	is[string](v.Job)
	is[func([]string) bool](v.Offers)
}

func _(v runners.RunnerConfig) {
	is[string](v.RedisURL)
	is[[]string](v.Labels)
	is[time.Duration](v.Lease)
	is[runners.Machine](v.Machine)
	is[func(context.Context, runners.Job) (runners.Status, []byte, error)](v.Do)
}

func _(v runners.Sample) {
	is[float64](v.Seconds)
	is[string](v.Step)
	is[int](v.Instructions)
	is[uint64](v.Threads)
	is[int](v.Runs)
}

func _(v runners.State) {
	is[func() bool](v.Ended)
}

func _(v runners.Status) {
	is[runners.State](v.State)
	is[string](v.Report)
	is[json.RawMessage](v.ReportJSON)
	is[string](v.Message)
	is[[]string](v.Needs)
	is[[]string](v.RunnerLabels)
}

func _(v runners.Summary) {
	is[string](v.ID)
	is[runners.Mode](v.Mode)
	is[string](v.Repository)
	is[string](v.User)
	is[[]string](v.Needs)
	is[string](v.Runner)
	is[time.Time](v.Submitted)
}

// Package bot.
func _() {
	is[func(context.Context, bot.ActionConfig) error](bot.RunAction)
	is[func(context.Context, bot.Config) error](bot.Serve)
	is[func(context.Context, bot.SetupConfig, io.Writer) error](bot.Setup)
}

func _(v bot.ActionConfig) {
	is[string](v.Output)
	is[time.Duration](v.Budget)
	is[time.Duration](v.MaxBudget)
	is[[]string](v.AttachmentOrigins)
	is[[]string](v.Labels)
	is[runners.Machine](v.Machine)
}

func _(v bot.Config) {
	is[string](v.Listen)
	is[string](v.DataDir)
	is[int64](v.AppID)
	is[[]byte](v.PrivateKey)
	is[string](v.WebhookSecret)
	is[string](v.GitHubURL)
	is[time.Duration](v.Budget)
	is[time.Duration](v.MaxBudget)
	is[string](v.OperatorToken)
	is[string](v.RedisURL)
	is[string](v.PublicURL)
	is[[]string](v.AttachmentOrigins)
	is[string](v.StoreURL)
	is[time.Duration](v.Retention)
	is[int](v.UserQuota)
	is[time.Duration](v.Lease)
}

func _(v bot.SetupConfig) {
	is[string](v.PublicURL)
	is[string](v.Name)
	is[string](v.Organization)
	is[string](v.GitHubURL)
	is[string](v.Listen)
	is[string](v.Output)
}
