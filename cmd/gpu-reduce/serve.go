package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot"
)

type serveCommand struct {
	Listen           string        `env:"GPU_REDUCE_LISTEN" placeholder:"ADDR" default:"127.0.0.1:8080" help:"Address to listen on (default: ${default})."`
	Data             string        `env:"GPU_REDUCE_DATA" placeholder:"DIR" required:"" help:"Folder for reduced cases, and for Redis's files without --redis."`
	AppID            int64         `env:"GPU_REDUCE_APP_ID" placeholder:"N" required:"" name:"app-id" help:"The GitHub App's ID."`
	PrivateKey       string        `env:"GPU_REDUCE_PRIVATE_KEY" placeholder:"FILE" required:"" help:"The GitHub App's .pem file."`
	Redis            string        `env:"GPU_REDUCE_REDIS" placeholder:"URL" help:"Redis that runners share. Without it, a redis-server and one runner are started."`
	PublicURL        string        `env:"GPU_REDUCE_PUBLIC_URL" placeholder:"URL" name:"public-url" help:"Where users reach this server, for download links (default: the listen address)."`
	GitHubURL        string        `env:"GPU_REDUCE_GITHUB_URL" placeholder:"API_URL" name:"github-url" default:"https://api.github.com" help:"GitHub's REST root, used as given (default: ${default})."`
	MaxBudget        time.Duration `env:"GPU_REDUCE_MAX_BUDGET" default:"1h" help:"The most time that a command or a repository may ask for."`
	AttachmentOrigin []string      `env:"GPU_REDUCE_ATTACHMENT_ORIGIN" placeholder:"URL" help:"Another origin whose links count as attachments; may be repeated."`
	Budget           time.Duration `env:"GPU_REDUCE_BUDGET" default:"10m" help:"Time allowed for each reduction."`
	Store            string        `env:"GPU_REDUCE_STORE" placeholder:"URL" help:"Keep reduced cases in s3://BUCKET/PREFIX?endpoint=URL instead of --data."`
	Retention        time.Duration `env:"GPU_REDUCE_RETENTION" default:"17520h" help:"How long reduced cases are kept (two years); 0 is for ever."`
	UserQuota        int           `env:"GPU_REDUCE_USER_QUOTA" default:"20" help:"Unfinished requests that one user may have, besides labels; 0 is any number."`
	Lease            time.Duration `env:"GPU_REDUCE_LEASE" default:"15s" help:"How long this server may be silent before another takes its requests."`
	logFlags
}

func (*serveCommand) Help() string {
	return "The webhook secret comes from GPU_REDUCE_WEBHOOK_SECRET. " +
		"GPU_REDUCE_OPERATOR_TOKEN opens the page /status. Neither has a flag, because other users can read a command line."
}

func (c *serveCommand) Run(ctx context.Context) error {
	c.startLog()
	key, err := os.ReadFile(c.PrivateKey)
	if err != nil {
		return privateKeyError(err)
	}
	return bot.Serve(ctx, bot.Config{
		Listen:            c.Listen,
		DataDir:           c.Data,
		AppID:             c.AppID,
		PrivateKey:        key,
		WebhookSecret:     os.Getenv("GPU_REDUCE_WEBHOOK_SECRET"),
		OperatorToken:     os.Getenv("GPU_REDUCE_OPERATOR_TOKEN"),
		MaxBudget:         c.MaxBudget,
		GitHubURL:         c.GitHubURL,
		Budget:            c.Budget,
		RedisURL:          c.Redis,
		PublicURL:         c.PublicURL,
		AttachmentOrigins: c.AttachmentOrigin,
		StoreURL:          c.Store,
		Retention:         c.Retention,
		UserQuota:         c.UserQuota,
		Lease:             c.Lease,
	})
}

// privateKeyError leaves the file name out: by an easy mistake it is the key itself.
func privateKeyError(err error) error {
	if withName, ok := errors.AsType[*os.PathError](err); ok {
		err = withName.Err
	}
	return fmt.Errorf("--private-key must name the App's .pem file: %w", err)
}
