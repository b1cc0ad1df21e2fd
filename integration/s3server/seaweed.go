package s3server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"prunefs/integration/harness"
)

// Seaweed is a SeaweedFS server that demands AccessKey and SecretKey.
type Seaweed struct {
	Catalog  string // the URL of its Iceberg REST catalog
	endpoint string
	client   *s3.Client
}

// StartSeaweed runs weed, with an empty Bucket, until the test ends.
func StartSeaweed(t testing.TB) *Seaweed {
	t.Helper()
	harness.Need(t, "weed")
	dir := t.TempDir()
	identities := harness.WriteFile(t, filepath.Join(dir, "s3.json"), fmt.Sprintf(
		`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`,
		AccessKey, SecretKey))
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.electionTimeout=200ms", "-master.heartbeatInterval=50ms", "-master.volumeSizeLimitMB=1024",
		"-volume.max=32", "-volume.minFreeSpace=1MiB", "-s3", "-s3.config=" + identities,
		"-filer.localSocket=" + filepath.Join(dir, "f"), "-s3.localSocket=" + filepath.Join(dir, "s"),
	}
	ports := FreePorts(t, 9)
	args = append(args, fmt.Sprint("-s3.port.iceberg=", ports[8]))
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
		// It has no flag for the place of this socket.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[2*i+1])) })
	}
	RunUntilCleanup(t, dir, "weed", args)

	s := &Seaweed{endpoint: fmt.Sprintf("http://127.0.0.1:%d", ports[0]), Catalog: fmt.Sprintf("http://127.0.0.1:%d", ports[8])}
	s.client = s3.New(s3.Options{
		BaseEndpoint: &s.endpoint, UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		// While it sets up its volumes, the server answers some writes with 500.
		RetryMaxAttempts: 6,
	})
	harness.Eventually(t, "SeaweedFS takes writes", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		once := func(o *s3.Options) { o.RetryMaxAttempts = 1 }
		_, _ = s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(Bucket)}, once)
		return s.put(".ready", []byte("x"), once) == nil
	})
	return s
}

// RunUntilCleanup runs a server in dir until the test ends, and shows its log if that failed.
// Of the environment it gets only PATH and the given variables, since SeaweedFS would take
// the AWS ones for one more identity.
func RunUntilCleanup(t testing.TB, dir, program string, args []string, env ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := harness.Background(t, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = append(env, "HOME="+dir, "TMPDIR="+dir, "PATH="+os.Getenv("PATH"))
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait()
		if text := harness.ReadFile(t, log.Name()); t.Failed() {
			t.Logf("the end of %s's log:\n%s", program, text[max(len(text)-2000, 0):])
		}
	})
}

// FreePorts returns ports of the loopback address for servers to listen on. Each stays bound until
// the test ends, or the kernel could hand it to another program while the server starts. A socket
// that does not listen shares its port with one that asks for it by number, with SO_REUSEADDR.
func FreePorts(t testing.TB, n int) []int {
	t.Helper()
	ports := make([]int, n)
	for i := range ports {
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = syscall.Close(socket) })
		syscall.CloseOnExec(socket)
		reuseErr := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
		bindErr := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
		bound, err := syscall.Getsockname(socket)
		if err := errors.Join(reuseErr, bindErr, err); err != nil {
			t.Fatal(err)
		}
		ports[i] = bound.(*syscall.SockaddrInet4).Port
	}
	return ports
}

// Endpoint returns the server's URL.
func (s *Seaweed) Endpoint() string { return s.endpoint }

// Put writes an object. Soon after the start, one write waits some 20 seconds.
func (s *Seaweed) Put(key string, data []byte) error { return s.put(key, data) }

func (s *Seaweed) put(key string, data []byte, options ...func(*s3.Options)) error {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Timeout()/2)
	defer cancel()
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(Bucket), Key: &key, Body: bytes.NewReader(data)}, options...)
	return err
}

// Delete removes an object.
func (s *Seaweed) Delete(key string) error {
	_, err := s.client.DeleteObject(context.Background(), &s3.DeleteObjectInput{Bucket: aws.String(Bucket), Key: &key})
	return err
}
