package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loomway/loomway/lab/testkit"
)

// TestMain puts this binary on the PATH as loomway.
func TestMain(m *testing.M) {
	if err := os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"loomway": main})
}

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../lab/examples")
	testkit.Must(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("GORACE", os.Getenv("GORACE"))
			env.Setenv("LOOMWAY_SERVER", "unix://api.sock")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "exits N ARGS" runs loomway, and wants that status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				status := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("loomway", args[1:]...)); ok {
					status = exit.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("the exit status is %d", status)
				}
			},
		},
	})
}

// output runs a command that has to succeed.
func output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var complaints bytes.Buffer
	command.Stderr = &complaints
	said, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, said, &complaints)
	}
	return string(said)
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// shortTempDir leaves room for a socket's name, which t.TempDir may not.
func shortTempDir(t testing.TB) string {
	folder, err := os.MkdirTemp("/tmp", "lw") //nolint:usetesting // See above.
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(folder)) })
	return folder
}

func TestGreedyAgreesWithTheIndependentBaseline(t *testing.T) {
	command := exec.Command(testkit.Program(t, "python3"), "-B", "testdata/compare_greedy.py", testkit.Shared(t, "judge"), "loomway")
	testkit.Says(t, output(t, command), "27 cases agree")
}
