package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/loomway/loomway/lab/testkit"
)

// BenchmarkClosedLoop takes a Path through its life in the lab, and reports the
// median and the range of each figure.
func BenchmarkClosedLoop(b *testing.B) {
	l := upRealLab(b, "../../lab/examples/detour.yaml")
	l.serveIperf("right", 5201)
	l.serveIperf("listener", 5201)
	figures := map[string][]float64{}
	note := func(unit string, value float64) { figures[unit] = append(figures[unit], value) }
	timed := func(unit string, do func()) {
		began := time.Now()
		do()
		note(unit, time.Since(began).Seconds())
	}
	for b.Loop() {
		timed("install-s", func() { l.install("bulk", "from: left, to: right, bidirectional: true") })
		note("steered-Mbit/s", l.throughput())
		note("outage-s", l.outage(func() { l.lab("link", "r3", "r4", "down") }))
		timed("return-s", func() {
			l.lab("link", "r3", "r4", "up")
			l.awaitRoute(detour)
		})
		var stop func()
		timed("congestion-s", func() {
			stop = l.start("talker", flood)
			l.awaitRoute(direct)
		})
		stop()
		l.awaitRoute(detour)
		l.run("delete", "path", "bulk")
		note("unsteered-Mbit/s", l.throughput())
	}
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
		b.Logf("%s: from %.3g to %.3g", unit, values[0], values[len(values)-1])
	}
	b.ReportMetric(0, "ns/op")
}

func (l *testLab) throughput() float64 {
	type report struct {
		End struct {
			Received struct {
				Rate float64 `json:"bits_per_second"`
			} `json:"sum_received"`
		}
	}
	return decode[report](l, output(l, l.on("left", "iperf3 -c 10.0.2.10 -t 3 --json"))).End.Received.Rate / 1e6
}

// outage is the longest gap, in seconds, between answers to a ping every 2 ms.
func (l *testLab) outage(disturb func()) (longest float64) {
	var said strings.Builder
	ping := l.on("left", "ping -D -i 0.002 -c 1000 10.0.2.10")
	ping.Stdout = &said
	testkit.Must(l, ping.Start())
	time.Sleep(500 * time.Millisecond)
	disturb()
	testkit.Must(l, ping.Wait())
	testkit.Says(l, said.String(), "icmp_seq=1000 ttl")
	var times []float64
	for _, answer := range regexp.MustCompile(`\[([\d.]+)\] \d+ bytes`).FindAllStringSubmatch(said.String(), -1) {
		at, _ := strconv.ParseFloat(answer[1], 64)
		times = append(times, at)
	}
	for i := range times[1:] {
		longest = max(longest, times[i+1]-times[i])
	}
	return longest
}
