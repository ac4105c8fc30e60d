package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/loomway/loomway/lab/testkit"
)

const (
	detour = "left r1 r3 r4 r2 right"
	direct = "left r1 r2 right"
)

// testLab is a lab, used through the command line as its users do.
type testLab struct {
	testing.TB
	dir      string
	greeting string
}

func upLab(t testing.TB, args ...string) *testLab {
	l := &testLab{TB: t, dir: filepath.Join(shortTempDir(t), "lab")}
	t.Cleanup(func() {
		logs, _ := filepath.Glob(filepath.Join(l.dir, "lab.d", "*.log"))
		for _, file := range logs {
			if log, _ := os.ReadFile(file); strings.Contains(string(log), "DATA RACE") || strings.Contains(string(log), "panic") {
				t.Errorf("%s:\n%s", file, log)
			} else if t.Failed() {
				t.Logf("%s:\n%s", file, log)
			}
		}
		l.lab("down")
		expectNothingLeft(t, filepath.Dir(l.dir))
	})
	l.greeting = l.lab("up", args...)
	return l
}

// expectNothingLeft looks for files in the folder, and for processes that name it.
func expectNothingLeft(t testing.TB, folder string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(folder, "*"))
	testkit.Must(t, err)
	testkit.Equal(t, "files left", files, nil)
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, process := range processes {
		if line, _ := os.ReadFile(process); strings.Contains(string(line), folder) {
			t.Errorf("a process is left: %q", line)
		}
	}
}

func (l *testLab) command(args ...string) *exec.Cmd {
	command := exec.Command("loomway", args...)
	command.Env = append(os.Environ(), "LOOMWAY_SERVER=unix://"+l.dir+"/loomway.sock")
	return command
}

func (l *testLab) run(args ...string) string {
	l.Helper()
	return output(l, l.command(args...))
}

func (l *testLab) lab(verb string, args ...string) string {
	l.Helper()
	return l.run(append([]string{"lab", verb, "--dir", l.dir}, args...)...)
}

type items[T any] struct{ Items []T }

// route is that of the Path named bulk, if it is installed.
func (l *testLab) route() string {
	type path struct {
		State string
		Plan  struct{ Routes []struct{ Path []string } }
	}
	if found := decode[items[path]](l, l.run("get", "path", "bulk", "-o", "json")).Items[0]; found.State == "installed" {
		return strings.Join(found.Plan.Routes[0].Path, " ")
	}
	return ""
}

func (l *testLab) awaitRoute(want string) {
	l.Helper()
	testkit.Eventually(l, "it takes "+want, func() bool { return l.route() == want })
}

func (l *testLab) pid(process string) int {
	text, err := os.ReadFile(filepath.Join(l.dir, "lab.d", process+".pid"))
	testkit.Must(l, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	testkit.Must(l, err)
	return pid
}

func awaitEnd(t testing.TB, pid int) {
	t.Helper()
	testkit.Eventually(t, "the process has ended", func() bool {
		// Where there is a /proc, it also tells of one that nobody has reaped.
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(status), "zombie")
	})
}

func TestSimulatedLabSaysSoAndClosesTheLoop(t *testing.T) {
	l := upLab(t, "--simulate", "-f", "../../lab/examples/detour.yaml", "-f", "../../lab/examples/widest.yaml")
	testkit.Says(t, l.greeting, "The routers are simulated")
	l.awaitRoute(detour)
	l.lab("link", "r3", "r4", "down")
	l.awaitRoute(direct)
	testkit.Equal(t, "networks told to the controller", len(decode[items[any]](t, l.run("get", "networks", "-o", "json")).Items), 0)

	for want, args := range map[string][]string{
		"cannot run commands": {"exec", "r1", "loomway"},
		"no link between":     {"link", "r1", "r4", "down"},
		"already up":          {"up", "--simulate", "-f", "../../lab/examples/detour.yaml"},
	} {
		said, _ := l.command(slices.Concat([]string{"lab", "--dir", l.dir}, args)...).CombinedOutput()
		testkit.Says(t, string(said), want)
	}
	l.awaitRoute(direct)
}

func TestLabEndsWithItsFolder(t *testing.T) {
	l := upLab(t, "--simulate", "-f", "../../lab/examples/detour.yaml")
	supervisor := l.pid("supervisor")
	testkit.Must(t, os.RemoveAll(l.dir))
	awaitEnd(t, supervisor)
}

// playDemo runs the demo, and checks that it tells the story and leaves nothing.
func playDemo(t *testing.T, command *exec.Cmd) string {
	scratch := shortTempDir(t)
	testkit.Must(t, os.Chmod(scratch, 0o777))
	command.Dir, command.Env = scratch, append(os.Environ(), "TMPDIR="+scratch)
	said := output(t, command)
	for _, line := range []string{"analyse/left on edge-1", "left now camera-1 → venue → metro-b", "analyse/left from edge-1 to edge-2", "All checks held"} {
		testkit.Says(t, said, line)
	}
	expectNothingLeft(t, scratch)
	return said
}

func TestDemo(t *testing.T) { playDemo(t, exec.Command("loomway", "demo")) }
