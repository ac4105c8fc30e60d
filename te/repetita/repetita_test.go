package repetita

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/loomway/loomway/lab/testkit"
	"github.com/loomway/loomway/te/ted"
)

const pair = "NODES 2\nlabel x y\na 0 0\nb 1 1\n\nEDGES 1\nlabel src dest weight bw delay\ne0 0 1 7 2500 300\n"

func TestUnits(t *testing.T) {
	objects, err := ReadGraph(strings.NewReader(pair))
	testkit.Must(t, err)
	edge := objects["000000002"].(ted.Adjacency)
	testkit.Equal(t, "edge", []any{*edge.Metric, *edge.Bandwidth, *edge.Delay}, []any{uint32(7), 2.5e6, 300 * time.Microsecond})
}

func TestFaultsHaveTheirLine(t *testing.T) {
	for _, c := range [][3]string{
		{"EDGES 1", "EDGES 2", "line 8: the file ends after 1 of 2 edges"},
		{"EDGES 1", "EDGES 0", "line 8: more edges than EDGES announced"},
		{"NODES 2", "NODES 3", `line 6: expected "label x y"`},
		{"e0 0 1", "e0 0 2", `line 8: "2" is no node`},
		{"2500", "NaN", `line 8: "NaN" is no number`},
	} {
		_, err := ReadGraph(strings.NewReader(strings.Replace(pair, c[0], c[1], 1)))
		testkit.Says(t, err, c[2])
	}
}

func TestGeant(t *testing.T) {
	file, err := os.Open(testkit.Shared(t, "data/topologies/Geant2012.graph"))
	testkit.Must(t, err)
	defer file.Close()
	objects, err := ReadGraph(file)
	testkit.Must(t, err)
	testkit.Equal(t, "nodes and edges", len(objects), 40+122)
}
