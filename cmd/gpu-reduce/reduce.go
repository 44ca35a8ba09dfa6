package main

import (
	"context"
	"errors"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

type reduceCommand struct {
	caseFlags
	Output   string        `short:"o" placeholder:"DIR" default:"reduced" help:"Folder for the reduced case and its reports (default: ${default})."`
	Keep     reducer.Keep  `enum:"cause,site" default:"cause" help:"Keep how the failure comes about (cause), or only the failure (site)."`
	Property string        `placeholder:"P" help:"Keep this instead of a failure: value=BUFFER[INDEX], limit=NAME, uncoalesced[=FILE:LINE], bank-conflict[=FILE:LINE], or output=REGEX for what the command prints."`
	Budget   time.Duration `default:"10m" help:"Stop after this long, with the best case so far."`
	CaseURL  string        `name:"case-url" placeholder:"URL" help:"Where the packed case will be published, for the link in report.md."`
}

func (*reduceCommand) Help() string {
	return "Ctrl-C, like the end of the budget, leaves the best confirmed case in the output folder.\n\n" +
		"Exit status: 0 for a reduced case, 1 if the case does not fail, 2 for bad input, 3 if it cannot be judged."
}

func (c *reduceCommand) Run(ctx context.Context) error {
	if c.Budget <= 0 {
		return errors.New("--budget must be a positive time, such as 90s or 10m")
	}
	progress := newProgressLine()
	opts := reducer.Options{Keep: c.Keep, Property: c.Property, Progress: progress.update, BuildReproducer: true}
	input, err := c.load(ctx, &opts)
	if err != nil {
		return err
	}
	if err := reducer.CheckOutput(c.Output, c.Case); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Budget)
	defer cancel()
	result := reducer.Reduce(ctx, input, opts)
	progress.clear()
	if err := result.Save(c.Output, c.CaseURL); err != nil {
		return err
	}
	return c.show(result, c.Output, reducer.Fail)
}
