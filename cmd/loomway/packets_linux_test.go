package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/loomway/loomway/lab/testkit"
)

func upRealLab(t testing.TB, file string) *testLab {
	for _, program := range []string{"iperf3", "ping", "ip"} {
		testkit.Program(t, program)
	}
	l := upLab(t, "-f", file)
	if strings.Contains(l.greeting, "simulated") {
		testkit.Need(t, "namespaces", errors.New(l.greeting))
	}
	return l
}

// on is a shell command on a node.
func (l *testLab) on(node, script string) *exec.Cmd {
	return l.command("lab", "exec", "--dir", l.dir, node, "--", "sh", "-c", script)
}

func (l *testLab) install(name, document string) {
	l.Helper()
	apply := l.command("apply", "-f", "-")
	apply.Stdin = strings.NewReader("{kind: Path, name: " + name + ", " + document + "}")
	output(l, apply)
	l.run("wait", "path", name, "--timeout", "1m")
}

func (l *testLab) eventCount() int {
	return len(decode[items[any]](l, l.run("get", "events", "-o", "json")).Items)
}

// serveIperf starts a daemon that the lab will have to end. Its log file names
// the lab's folder, by which it would be found if it were left.
func (l *testLab) serveIperf(node string, port int) {
	output(l, l.on(node, fmt.Sprintf("iperf3 -s -D -p %d --logfile %s/lab.d/iperf-%s-%[1]d", port, l.dir, node)))
	testkit.Eventually(l, "iperf3 listens", func() bool { return output(l, l.on(node, fmt.Sprint("ss -Hltn sport = ", port))) != "" })
}

// start runs a command on a node, until stop.
func (l *testLab) start(node, script string) (stop func()) {
	command := l.on(node, script)
	testkit.Must(l, command.Start())
	return func() { _, _ = command.Process.Signal(os.Interrupt), command.Wait() }
}

// exit runs traffic from a node, and says by which of its first two interfaces
// r1 sent more meanwhile.
func (l *testLab) exit(node, script string) (busiest string) {
	l.Helper()
	sent := func() map[string]int {
		octets := map[string]int{}
		for line := range strings.Lines(output(l, l.on("r1", "tail -n +3 /proc/net/dev"))) {
			words := strings.Fields(strings.Replace(line, ":", " ", 1))
			octets[words[0]], _ = strconv.Atoi(words[9])
		}
		return octets
	}
	before, most := sent(), 0
	output(l, l.on(node, script))
	for name, octets := range sent() {
		if (name == "eth1" || name == "eth2") && octets-before[name] > most {
			busiest, most = name, octets-before[name]
		}
	}
	return busiest
}

const (
	// On r1, the interfaces of the two routes.
	byDirect, byDetour = "eth1", "eth2"

	transfer = "iperf3 -c 10.0.2.10 -n 4M"
	flood    = "iperf3 -c 10.0.4.10 -u -b 400M -t 120"
)

func TestPathOnRealPackets(t *testing.T) {
	l := upRealLab(t, "../../lab/examples/detour.yaml")
	l.serveIperf("right", 5201)
	l.serveIperf("listener", 5201)
	testkit.Equal(t, "unsteered", l.exit("left", transfer), byDirect)
	l.install("bulk", "from: left, to: right, bidirectional: true")
	testkit.Equal(t, "steered", l.exit("left", transfer), byDetour)

	l.lab("link", "r3", "r4", "down")
	l.awaitRoute(direct)
	testkit.Equal(t, "after the cut", l.exit("left", transfer), byDirect)
	l.lab("link", "r3", "r4", "up")
	l.awaitRoute(detour)

	stop := l.start("talker", flood)
	l.awaitRoute(direct)
	stop()
	l.awaitRoute(detour)

	events := l.eventCount()
	testkit.Equal(t, "full of its own traffic", l.exit("left", "iperf3 -c 10.0.2.10 -t 6"), byDetour)
	controller := l.pid("controller")
	testkit.Must(t, syscall.Kill(controller, syscall.SIGKILL))
	awaitEnd(t, controller)
	testkit.Equal(t, "through a restart", l.exit("left", "iperf3 -c 10.0.2.10 -t 6"), byDetour)
	l.run("wait", "path", "bulk", "--timeout", "1m")
	testkit.Equal(t, "events", l.eventCount(), events)

	l.run("delete", "path", "bulk")
	for _, router := range []string{"r1", "r2", "r3", "r4"} {
		testkit.Eventually(t, "the rules are gone", func() bool { return !strings.Contains(output(t, l.on(router, "ip rule")), "proto") })
	}
	testkit.Equal(t, "deleted", l.exit("left", transfer), byDirect)
}

func TestMostSpecificPathWinsOnRealPackets(t *testing.T) {
	l := upRealLab(t, "../../lab/examples/detour.yaml")
	l.serveIperf("right", 5201)
	l.serveIperf("right", 5202)
	l.install("all", "from: 10.0.1.0/24, to: 10.0.2.0/24")
	l.install("port", "from: left, to: right, objective: igp, match: {protocol: tcp, port: 5202}")
	l.install("marked", "from: left, to: right, objective: igp, match: {dscp: 46}")
	const ping = "ping -c 3 -i 0.2 -s 1400 10.0.2.10 -Q "
	for script, want := range map[string]string{transfer: byDetour, transfer + " -p 5202": byDirect, ping + "0xb8": byDirect, ping + "0xbc": byDetour} {
		testkit.Equal(t, script, l.exit("left", script), want)
	}
	testkit.Says(t, l.on("r1", "exit 7").Run(), "exit status 7")
}

func TestIPv6OverTheWiderOfParallelLinks(t *testing.T) {
	file := filepath.Join(t.TempDir(), "lab.yaml")
	testkit.Must(t, os.WriteFile(file, []byte(`{kind: Network, name: six,
  nodes: [{name: r1}, {name: r2}, {name: a, address: "fd00:1::1"}, {name: b, address: "fd00:2::1"}],
  links: [{from: r1, to: r2, bandwidth: 10M}, {from: r1, to: r2, bandwidth: 20M, metric: 11}, {from: a, to: r1, bandwidth: 1G}, {from: b, to: r2, bandwidth: 1G}]}`), 0o600))
	l := upRealLab(t, file)
	l.serveIperf("b", 5201)
	const send = "iperf3 -c fd00:2::1 -n 1M"
	testkit.Equal(t, "unsteered", l.exit("a", send), "eth1")
	l.install("wide", "from: a, to: b")
	testkit.Equal(t, "steered", l.exit("a", send), "eth2")
}

func inUserNamespace() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}

func TestDemoWithoutNamespaces(t *testing.T) {
	// The limits hold only inside the user namespace that sets them.
	const forbid = "echo 0 >/proc/sys/user/max_net_namespaces; echo 0 >/proc/sys/user/max_user_namespaces"
	trial, command := exec.Command("sh", "-ec", forbid), exec.Command("sh", "-ec", forbid+"; exec loomway demo")
	trial.SysProcAttr, command.SysProcAttr = inUserNamespace(), inUserNamespace()
	testkit.Need(t, "a user namespace to forbid others in", trial.Run())
	testkit.Says(t, playDemo(t, command), "The routers are simulated, because namespaces cannot be had")
}

func TestDemoAsAnOrdinaryUser(t *testing.T) {
	nobody := &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	trial := exec.Command("unshare", "--map-root-user", "--net", "true")
	trial.SysProcAttr = nobody
	testkit.Need(t, "root, to become a user who may have namespaces", trial.Run())

	folder := shortTempDir(t)
	program, err := os.ReadFile(testkit.Program(t, "loomway"))
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(os.Chmod(folder, 0o755), os.WriteFile(filepath.Join(folder, "loomway"), program, 0o755)))
	command := exec.Command(filepath.Join(folder, "loomway"), "demo")
	command.SysProcAttr = nobody
	testkit.Says(t, playDemo(t, command), "with real packets")
}
