package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gpu-reduce/gpu-reduce/internal/tests3"
)

const key = "ABCDEFGHIJKLMNOP"

func TestFolder(t *testing.T) {
	s, err := NewFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	testStore(t, s)
}

func TestS3(t *testing.T) {
	server := tests3.Start(t)
	t.Setenv("AWS_ACCESS_KEY_ID", tests3.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", tests3.SecretKey)
	s, err := NewS3(t.Context(), server.URL)
	if err != nil {
		t.Fatal(err)
	}
	testStore(t, s)

	if _, err := NewS3(t.Context(), strings.Replace(server.URL, tests3.Bucket, "missing", 1)); err == nil || !strings.Contains(err.Error(), "create it first") {
		t.Errorf("a missing bucket gave %v", err)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	if _, err := NewS3(t.Context(), server.URL); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a wrong secret gave %v", err)
	}
	server.Kill()
	if s.Check(t.Context()) == nil {
		t.Error("a dead server passes the check")
	}
	if err := s.Put(t.Context(), key, nil); err == nil || strings.Contains(err.Error(), key) {
		t.Errorf("a dead server gave %v", err)
	}
}

func TestBadS3URL(t *testing.T) {
	for _, url := range []string{"bucket", "s3://", "s3://b?endpoint=ftp://127.0.0.1", "s3://b?endpoint=%25zz"} {
		if _, err := NewS3(t.Context(), url); !errors.Is(err, errS3URL) {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func testStore(t *testing.T, s Store) {
	ctx := t.Context()
	if err := errors.Join(s.Check(ctx), s.Put(ctx, key, []byte("first")), s.Put(ctx, key, []byte("a zip")), s.Expire(ctx, time.Now().Add(-time.Hour))); err != nil {
		t.Fatal(err)
	}
	file, err := s.Open(ctx, key)
	if err != nil {
		t.Fatal(err)
	}
	_, seekErr := file.Seek(2, io.SeekStart)
	content, err := io.ReadAll(file)
	if err := errors.Join(seekErr, err, file.Close()); err != nil || string(content) != "zip" {
		t.Errorf("read %q, %v", content, err)
	}

	for _, other := range []string{"", key + "Q", "../v1/" + key, key + "/."} {
		if _, err := s.Open(ctx, other); !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), key) {
			t.Errorf("opening %q gave %v", other, err)
		}
	}
	if err := s.Put(ctx, "../"+key, nil); err == nil {
		t.Error("stored an archive outside the store")
	}

	if err := s.Expire(ctx, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Open(ctx, key); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an expired archive gave %v", err)
	}
}

// The library would call ECS's address. This client takes every call to a server of the test's instead.
func TestCredentialsOfAContainer(t *testing.T) {
	var asked string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = r.Host + r.URL.Path
		_, _ = io.WriteString(w, `{"AccessKeyId": "task", "SecretAccessKey": "secret", "Token": "token", "Expiration": "2100-01-01T00:00:00Z"}`)
	}))
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}}}
	for _, name := range []string{"ACCESS_KEY_ID", "ACCESS_KEY", "SECRET_ACCESS_KEY", "SECRET_KEY", "WEB_IDENTITY_TOKEN_FILE", "CONTAINER_CREDENTIALS_FULL_URI"} {
		t.Setenv("AWS_"+name, "")
	}
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "none"))
	for _, c := range []struct{ uri, wantAsked, wantKey string }{{"", "", ""}, {"/v2/credentials/7", "169.254.170.2/v2/credentials/7", "task"}} {
		t.Setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", c.uri)
		got, err := findCredentials().GetWithContext(&credentials.CredContext{Client: client})
		if err != nil || asked != c.wantAsked || got.AccessKeyID != c.wantKey {
			t.Errorf("with %q, it asked for %q and got the key %q, %v", c.uri, asked, got.AccessKeyID, err)
		}
	}
}
