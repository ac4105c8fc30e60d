// Package repetita reads topologies in the .graph format of the REPETITA data
// set: a counted table of nodes, then one of directed edges.
package repetita

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/loomway/loomway/te/ted"
	"github.com/loomway/loomway/te/unit"
)

// LineError is a fault in the file.
type LineError struct {
	Line  int
	Cause string
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// ReadGraph returns the topology as link state, under keys in the file's order.
// It takes bandwidth as kbit/s and delay as microseconds.
func ReadGraph(r io.Reader) (map[string]ted.Advertisement, error) {
	in := &reader{lines: bufio.NewScanner(r)}
	objects := map[string]ted.Advertisement{}
	add := func(object ted.Advertisement) { objects[fmt.Sprintf("%09d", len(objects))] = object }

	nodes, err := in.table("NODES", "label x y", func(row []string) error {
		add(ted.Router{ID: ted.RouterID{ID: strconv.Itoa(len(objects))}, Name: row[0]})
		return nil
	})
	if err != nil {
		return nil, err
	}
	_, err = in.table("EDGES", "label src dest weight bw delay", func(row []string) error {
		edge, err := in.edge(row, nodes)
		add(edge)
		return err
	})
	if err != nil {
		return nil, err
	}
	if in.next() != nil {
		return nil, in.fault("more edges than EDGES announced")
	}
	return objects, in.lines.Err()
}

type reader struct {
	lines *bufio.Scanner
	line  int
}

func (r *reader) fault(format string, args ...any) error {
	return &LineError{max(1, r.line), fmt.Sprintf(format, args...)}
}

// next returns the words of the next line that has any, or nil at the end.
func (r *reader) next() []string {
	for r.lines.Scan() {
		r.line++
		if words := strings.Fields(r.lines.Text()); len(words) > 0 {
			return words
		}
	}
	return nil
}

// table reads "NAME count", a title line and that many rows.
func (r *reader) table(name, title string, take func(row []string) error) (int, error) {
	head := r.next()
	if len(head) != 2 || !strings.EqualFold(head[0], name) {
		return 0, r.fault("expected %s and a count, found %q", name, strings.Join(head, " "))
	}
	count, err := strconv.Atoi(head[1])
	if err != nil || count < 0 {
		return 0, r.fault("%q is no count", head[1])
	}
	r.next()
	for i := range count {
		row := r.next()
		if row == nil {
			return 0, r.fault("the file ends after %d of %d %s", i, count, strings.ToLower(name))
		}
		if len(row) != len(strings.Fields(title)) {
			return 0, r.fault("expected %q, found %q", title, strings.Join(row, " "))
		}
		if err := take(row); err != nil {
			return 0, err
		}
	}
	return count, nil
}

func (r *reader) edge(row []string, nodes int) (ted.Adjacency, error) {
	var ends [2]ted.RouterID
	for i, word := range row[1:3] {
		node, err := strconv.Atoi(word)
		if err != nil || node < 0 || node >= nodes {
			return ted.Adjacency{}, r.fault("%q is no node: they are numbered 0 to %d", word, nodes-1)
		}
		ends[i].ID = strconv.Itoa(node)
	}
	weight, err := strconv.ParseUint(row[3], 10, 32)
	if err != nil {
		return ted.Adjacency{}, r.fault("the weight %q is no whole number", row[3])
	}
	var numbers [2]float64
	for i, word := range row[4:6] {
		if numbers[i], err = strconv.ParseFloat(word, 64); err != nil || !(numbers[i] >= 0) || math.IsInf(numbers[i], 0) {
			return ted.Adjacency{}, r.fault("%q is no number of zero or more", word)
		}
	}
	return ted.Adjacency{From: ends[0], To: ends[1], Interface: row[0], Attributes: ted.Attributes{
		Metric: new(uint32(weight)), Bandwidth: new(numbers[0] * 1e3), Delay: new(unit.Seconds(numbers[1] / 1e6)),
	}}, nil
}
