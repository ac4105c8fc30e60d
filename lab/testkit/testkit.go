// Package testkit is what the tests of several packages share.
package testkit

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Need goes on only if err is nil. A fresh machine may lack what a test needs,
// so it skips with the reason, except in CI, where it fails.
func Need(t testing.TB, what string, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must provide %s: %v", what, err)
	}
	t.Skipf("needs %s: %v", what, err)
}

// Program returns the path of a program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, name, err)
	return path
}

// Shared returns the path of a file in the folder "shared" beside the checkout,
// which holds other people's data and the independent scorers.
func Shared(t testing.TB, name string) string {
	t.Helper()
	root, err := os.Getwd()
	for ; err == nil && root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, absent := os.Stat(filepath.Join(root, "go.mod")); absent == nil {
			break
		}
	}
	path := filepath.Join(root, "..", "shared", name)
	_, err = os.Stat(path)
	Need(t, "../shared/"+name, err)
	return path
}

// Property checks a property on so many cases, the same ones on every run
// unless -rapid.seed or -rapid.checks is given.
func Property(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(cases), "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = f.Value.Set(f.DefValue) })
		}
	}
	rapid.Check(t, property)
}

// Equal fails the test unless the values are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// Says fails the test unless the value, as it prints, holds the text.
func Says(t testing.TB, got any, text string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), text) {
		t.Errorf("got %v\nwhich does not say %q", got, text)
	}
}

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition. Its limit is no measure of speed, only the
// point of giving up.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Start runs a part until the test ends, or until stop, which waits for it.
func Start(t testing.TB, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}
