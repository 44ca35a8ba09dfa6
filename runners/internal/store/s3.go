package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

type bucket struct {
	client       *minio.Client
	name, prefix string
}

var errS3URL = errors.New("--store must be like s3://BUCKET/PREFIX?endpoint=https://HOST&region=NAME, " +
	"with the credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")

// NewS3 returns a store in a bucket that exists.
func NewS3(ctx context.Context, rawURL string) (Store, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.User != nil {
		return nil, errS3URL
	}
	query := u.Query()
	region := query.Get("region")
	endpoint, err := url.Parse(cmp.Or(query.Get("endpoint"), "https://s3.amazonaws.com"))
	query.Del("region")
	query.Del("endpoint")
	// A misspelt "endpoint" must not send the files to Amazon.
	if err != nil || len(query) > 0 || endpoint.User != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errS3URL
	}
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: findCredentials(), Secure: endpoint.Scheme == "https", Region: region, MaxRetries: 3})
	if err != nil {
		return nil, fmt.Errorf("--store: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if exists, err := client.BucketExists(ctx, u.Host); err != nil || !exists {
		return nil, fmt.Errorf("--store: cannot use the bucket %s at %s: %w", u.Host, endpoint.Host, cmp.Or(err, errors.New("create it first")))
	}
	return bucket{client, u.Host, path.Join(strings.Trim(u.Path, "/"), layoutVersion) + "/"}, nil
}

// findCredentials asks a token service only if the environment names one, and never probes for it.
func findCredentials() *credentials.Credentials {
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	if slices.ContainsFunc([]string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"}, isSet) {
		providers = append(providers, &credentials.IAM{})
	}
	return credentials.NewChainCredentials(providers)
}

func (b bucket) object(key string) string { return b.prefix + key + "/" + archiveName }

func (b bucket) Put(ctx context.Context, key string, archive []byte) error {
	if !validKey.MatchString(key) {
		return errBadKey
	}
	_, err := b.client.PutObject(ctx, b.name, b.object(key), bytes.NewReader(archive), int64(len(archive)),
		minio.PutObjectOptions{ContentType: "application/zip", DisableMultipart: true})
	return b.withoutKey(err, key)
}

func (b bucket) Open(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	if !validKey.MatchString(key) {
		return nil, fs.ErrNotExist
	}
	object, err := b.client.GetObject(ctx, b.name, b.object(key), minio.GetObjectOptions{})
	if err != nil {
		return nil, b.withoutKey(err, key)
	}
	if _, err := object.Stat(); err != nil {
		_ = object.Close()
		if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
			return nil, fs.ErrNotExist
		}
		return nil, b.withoutKey(err, key)
	}
	return object, nil
}

func (b bucket) Check(ctx context.Context) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+probeName, strings.NewReader(probeName), int64(len(probeName)), minio.PutObjectOptions{DisableMultipart: true})
	if err == nil { // with --retention 0 the server needs no right to delete
		_ = b.client.RemoveObject(ctx, b.name, b.prefix+probeName, minio.RemoveObjectOptions{})
	}
	return err
}

func (b bucket) Expire(ctx context.Context, before time.Time) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix, Recursive: true}) {
		if withURL, ok := errors.AsType[*url.Error](object.Err); ok {
			return withURL.Err // the URL may say at which key the list goes on
		} else if object.Err != nil {
			return object.Err
		}
		// The bucket may hold other people's files.
		key := path.Base(path.Dir(object.Key))
		if validKey.MatchString(key) && object.Key == b.object(key) && object.LastModified.Before(before) {
			if err := b.client.RemoveObject(ctx, b.name, object.Key, minio.RemoveObjectOptions{}); err != nil {
				return b.withoutKey(err, key)
			}
		}
	}
	return nil
}

func (b bucket) withoutKey(err error, key string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("bucket %s: %s", b.name, strings.ReplaceAll(err.Error(), key, "KEY"))
}
