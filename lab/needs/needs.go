// Package needs lets a test ask for what a fresh machine may lack. Without it
// the test skips with the reason, except in CI, where it fails.
package needs

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Met goes on only if err is nil.
func Met(t testing.TB, what string, err error) {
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
	Met(t, name, err)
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
	Met(t, "../shared/"+name, err)
	return path
}
