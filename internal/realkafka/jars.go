package realkafka

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"evenkeel/internal/testbed"
)

// DefaultVersion is the Kafka that runs unless the environment variable KAFKA_VERSION names another.
const DefaultVersion = "4.4.0"

// ErrUnavailable marks the errors that mean that this machine cannot run Kafka.
var ErrUnavailable = errors.New("real Kafka is unavailable")

//go:embed pom.xml
var pom []byte

// Version is the Kafka that Start runs.
func Version() string { return cmp.Or(os.Getenv("KAFKA_VERSION"), DefaultVersion) }

// install is a folder in the user's cache that holds one version of Kafka.
type install string

func (i install) classPath() string { return filepath.Join(string(i), "libs", "*") }
func (i install) exporter() string  { return filepath.Join(string(i), "exporter.jar") }

// installKafka checks for Java, and fetches the jars unless the cache has them.
func installKafka(ctx context.Context, version string) (install, error) {
	fixtures, err := fixturesClassifier(version)
	if err != nil {
		return "", err
	}
	if err := checkJava(ctx); err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	recipe := sha256.Sum256(pom)
	dir := filepath.Join(cache, "evenkeel", fmt.Sprintf("kafka-%s-%x", version, recipe[:4]))
	err = buildOnce(ctx, dir, func(scratch string) error { return fetch(ctx, scratch, version, fixtures) })
	if err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("%w: fetching Kafka %s: %w", ErrUnavailable, version, err)
	}
	return install(dir), err
}

// fixturesClassifier is Maven's name for the jars of test fixtures, which Kafka 4.4 changed.
func fixturesClassifier(version string) (string, error) {
	parts := regexp.MustCompile(`^(\d+)\.(\d+)\.\d+$`).FindStringSubmatch(version)
	if parts == nil {
		return "", fmt.Errorf("KAFKA_VERSION is %q, not a version such as %s", version, DefaultVersion)
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	if cmp.Or(cmp.Compare(major, 4), cmp.Compare(minor, 4)) < 0 {
		return "test", nil
	}
	return "test-fixtures", nil
}

func checkJava(ctx context.Context) error {
	const needed = 17
	output, err := exec.CommandContext(ctx, "java", "-version").CombinedOutput()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%w: it needs Java %d or later: %w", ErrUnavailable, needed, err)
	}
	if found := regexp.MustCompile(`version "(\d+)[^"]*"`).FindSubmatch(output); found != nil {
		if major, _ := strconv.Atoi(string(found[1])); major < needed {
			return fmt.Errorf("%w: it needs Java %d or later, and java is %s", ErrUnavailable, needed, found[0])
		}
	}
	return nil
}

// buildOnce makes a folder unless it exists. The folder appears whole or not at all, and processes take turns.
func buildOnce(ctx context.Context, dir string, build func(scratch string) error) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	for errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		if err := testbed.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	scratch := dir + ".partial"
	defer os.RemoveAll(scratch)
	if err := cmp.Or(os.RemoveAll(scratch), os.Mkdir(scratch, 0o755)); err != nil {
		return err
	}
	if err := build(scratch); err != nil {
		return err
	}
	return os.Rename(scratch, dir)
}

func fetch(ctx context.Context, dir, version, fixtures string) error {
	if _, err := exec.LookPath("mvn"); err != nil {
		return fmt.Errorf("it needs Maven: %w", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), pom, 0o644); err != nil {
		return err
	}
	// -U, because Maven would otherwise repeat an earlier failure from its own cache.
	err := run(ctx, dir, "mvn", "-q", "-B", "-U", "dependency:copy-dependencies", "-DoutputDirectory=libs",
		"-Dmdep.stripVersion", "-Dkafka.version="+version, "-Dkafka.fixtures="+fixtures)
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, "libs", "jmx_prometheus_javaagent.jar"), install(dir).exporter())
}
