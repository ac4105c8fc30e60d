package kernel

import (
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/southbound/agent"
	"github.com/loomway/loomway/southbound/openconfig"
	"github.com/loomway/loomway/te"
)

const setUp = `
ip link set lo up
for n in 1 2 3; do
	ip link add eth$n type veth peer name far$n
	ip address add 10.9.$n.1/24 dev eth$n
	ip address add fd00:$n::1/64 dev eth$n nodad
	ip link set far$n up; ip link set eth$n up
	ip neighbour add 10.9.$n.2 lladdr 02:00:00:00:00:01 dev eth$n
done
ip address add 10.0.1.1/32 dev lo
ip route add 10.0.0.0/8 via 10.9.3.2
tc qdisc add dev eth1 root tbf rate 50mbit burst 10k latency 10ms
ip rule add from 10.7.0.0/16 lookup 7 priority 13000
ip route add default via 10.9.3.2 table 7
nft add table inet theirs`

func sh(t *testing.T, script string) string {
	t.Helper()
	said, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, said)
	}
	return string(said)
}

// inNamespace runs the test again, in a network namespace of its own.
func inNamespace(t *testing.T, test func(agent.Dataplane)) {
	const inside = "LOOMWAY_TEST_IN_NAMESPACE"
	if os.Getenv(inside) != "" {
		sh(t, setUp)
		plane, err := Open(slog.Default())
		testkit.Must(t, err)
		test(plane)
		return
	}
	for _, program := range []string{"ip", "tc", "nft"} {
		testkit.Program(t, program)
	}
	confined := func(command *exec.Cmd) ([]byte, error) {
		command.Env, command.SysProcAttr = append(os.Environ(), inside+"=1"), &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		return command.CombinedOutput()
	}
	_, err := confined(exec.Command("sh", "-ec", setUp))
	testkit.Need(t, "a network namespace with veth, tbf and nftables", err)
	if said, err := confined(exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}

func rule(band uint32, nextHop string, narrow func(*te.Match)) openconfig.Rule {
	r := openconfig.Rule{Sequence: band << openconfig.SlotBits, Deliver: nextHop == ""}
	r.NextHop, _ = netip.ParseAddr(nextHop)
	r.Match = te.Match{Source: netip.MustParsePrefix("10.0.1.0/24"), Destination: netip.MustParsePrefix("10.0.2.0/24")}
	narrow(&r.Match)
	return r
}

func someRules() []openconfig.Rule {
	return []openconfig.Rule{
		rule(1, "", func(m *te.Match) { m.Protocol, m.DestinationPort = te.UDP, 53 }),
		rule(2, "10.9.2.2", func(m *te.Match) { m.HasDSCP, m.DSCP = true, 46 }),
		rule(3, "10.9.1.2", func(*te.Match) {}),
		rule(4, "fd00:1::2", func(m *te.Match) {
			m.Source, m.Destination, m.SourcePort = netip.MustParsePrefix("::/0"), netip.MustParsePrefix("fd00:7::/64"), 9
		}),
	}
}

func expectRules(t *testing.T, plane agent.Dataplane, want []openconfig.Rule) {
	t.Helper()
	got, err := plane.Rules()
	testkit.Must(t, err)
	testkit.Equal(t, "rules read back", got, want)
}

// send sends a datagram of 1000 bytes, and says which port it left by.
func send(t *testing.T, plane agent.Dataplane, port, dscp int) string {
	before, err := plane.Ports()
	testkit.Must(t, err)
	conn, err := net.DialUDP("udp4", &net.UDPAddr{IP: net.IPv4(10, 0, 1, 1)}, &net.UDPAddr{IP: net.IPv4(10, 0, 2, 1), Port: port})
	testkit.Must(t, err)
	defer conn.Close()
	raw, err := conn.SyscallConn()
	testkit.Must(t, err)
	testkit.Must(t, raw.Control(func(fd uintptr) { testkit.Must(t, unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_TOS, dscp<<2)) }))
	_, err = conn.Write(make([]byte, 1000))
	testkit.Must(t, err)
	after, err := plane.Ports()
	testkit.Must(t, err)
	for i, p := range after {
		if strings.HasPrefix(p.Name, "eth") && p.Out.Octets-before[i].Out.Octets >= 1000 {
			return p.Name
		}
	}
	return "no port"
}

func TestRulesSteerAndCount(t *testing.T) {
	inNamespace(t, func(plane agent.Dataplane) {
		rules := someRules()
		testkit.Must(t, plane.Program(rules[2:]))
		testkit.Must(t, plane.Program(rules))
		expectRules(t, plane, rules)
		testkit.Equal(t, "ports",
			[]string{send(t, plane, 53, 46), send(t, plane, 80, 46), send(t, plane, 80, 47)}, []string{"eth3", "eth2", "eth1"})

		rules[0].NextHop, rules[0].Deliver, rules[2].NextHop = rules[2].NextHop, false, rules[1].NextHop
		testkit.Must(t, plane.Program(rules))
		testkit.Equal(t, "ports", []string{send(t, plane, 53, 0), send(t, plane, 80, 0)}, []string{"eth1", "eth2"})

		restarted, err := Open(slog.Default())
		testkit.Must(t, err)
		expectRules(t, restarted, rules)
		counts, err := restarted.Counters()
		testkit.Must(t, err)
		testkit.Equal(t, "the third rule's count", counts[rules[2].Sequence], agent.Count{Packets: 2, Octets: 2 * 1042})
	})
}

func TestOnlyOurOwnIsTouchedAndDamageShows(t *testing.T) {
	inNamespace(t, func(plane agent.Dataplane) {
		const everything = "ip rule; ip -6 rule; ip -4 route show table all; ip -6 route show table all proto 76; nft list ruleset"
		before, rules := sh(t, everything), someRules()
		testkit.Must(t, plane.Program(rules))

		sh(t, "ip link set eth1 down; ip link set eth1 up; ip address add fd00:1::1/64 dev eth1 nodad; ip rule del priority 10001; nft delete table inet loomway")
		damaged := someRules()[1:]
		damaged[1].NextHop, damaged[2].NextHop = netip.Addr{}, netip.Addr{}
		expectRules(t, plane, damaged)
		counts, err := plane.Counters()
		testkit.Must(t, err)
		testkit.Equal(t, "counters, mended unasked", len(counts), len(rules))
		testkit.Must(t, plane.Program(rules))
		expectRules(t, plane, rules)

		testkit.Must(t, plane.Program(nil))
		plain := strings.NewReplacer("linkdown ", "")
		testkit.Equal(t, "the kernel", plain.Replace(sh(t, everything)), plain.Replace(before))
	})
}

func TestManyRulesAtOnce(t *testing.T) {
	inNamespace(t, func(plane agent.Dataplane) {
		var rules []openconfig.Rule
		for i := range uint16(500) {
			rules = append(rules, rule(1, "10.9.1.2", func(m *te.Match) { m.DestinationPort = i + 1 }))
			rules[i].Sequence += uint32(i)
		}
		testkit.Must(t, plane.Program(rules))
		expectRules(t, plane, rules)
		testkit.Must(t, plane.Program(nil))
		expectRules(t, plane, nil)
	})
}

func TestShapedPortReportsItsRate(t *testing.T) {
	inNamespace(t, func(plane agent.Dataplane) {
		ports, err := plane.Ports()
		testkit.Must(t, err)
		speeds := map[string]float64{}
		for _, port := range ports {
			speeds[port.Name] = port.Speed
		}
		testkit.Equal(t, "speeds", []float64{speeds["eth1"], speeds["eth2"]}, []float64{50e6, 10e9})
	})
}
