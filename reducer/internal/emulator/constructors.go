package emulator

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Constructed returns a launch with what its module's constructors write to the variables
// that it does not set itself. A loader runs them, so Run does not.
func Constructed(ctx context.Context, l *launch.Launch) (*launch.Launch, error) {
	isGiven := func(name string) bool {
		return slices.ContainsFunc(l.Globals, func(g launch.Global) bool { return g.Name == name && g.Data != nil })
	}
	var made []launch.Global
	for _, f := range gpu.Constructors(l.Module) {
		one := &launch.Launch{Module: l.Module, Kernel: f.Name, Grid: launch.Dim{1, 1, 1}, Block: launch.Dim{1, 1, 1}, Globals: slices.Clone(made)}
		if len(f.Blocks) == 0 || len(f.Params) > 0 {
			return nil, &UnknownError{Reason: fmt.Sprintf("the module lacks the code of its constructor %s", f.Name)}
		}
		result, err := Run(ctx, one, Options{})
		if err != nil {
			return nil, err
		}
		if failed := result.Failure(); failed != nil {
			return nil, &UnknownError{Reason: fmt.Sprintf("the constructor %s fails (%s)", f.Name, failed.Kind), At: failed.Location()}
		}
		for _, g := range one.Variables() {
			variable := failure.Object{Storage: failure.Variable, Symbol: g.Name}
			if _, written := result.Touched(variable); !written {
				continue
			}
			if len(result.Allocated()) > 0 && !isGiven(g.Name) {
				return nil, &UnknownError{Reason: fmt.Sprintf("the constructor %s allocates memory, which the case does not have; record the program", f.Name)}
			}
			made = append(slices.DeleteFunc(made, func(old launch.Global) bool { return old.Name == g.Name }), launch.Global{Name: g.Name, Data: result.Contents(variable)})
		}
		if len(result.Allocated()) > 0 { // on which the others may depend
			break
		}
	}
	made = slices.DeleteFunc(made, func(g launch.Global) bool {
		return slices.ContainsFunc(l.Globals, func(given launch.Global) bool { return given.Name == g.Name })
	})
	if len(made) == 0 {
		return l, nil
	}
	l = new(*l)
	l.Globals = slices.Concat(l.Globals, made)
	return l, nil
}
