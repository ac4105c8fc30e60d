package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
)

// format is the -o flag.
type format struct{ json bool }

func (f *format) addFlag(cmd *cobra.Command) { cmd.Flags().VarP(f, "output", "o", "table or json") }

func (f *format) Type() string { return "format" }

func (f *format) String() string {
	if f.json {
		return "json"
	}
	return "table"
}

func (f *format) Set(text string) error {
	if f.json = text == "json"; !f.json && text != "table" {
		return errors.New("use table or json")
	}
	return nil
}

// item is a JSON object.
type item map[string]any

// with adds a message's fields. Zeros are written out, so that a script need
// not tell them from absence.
func (i item) with(message proto.Message) item {
	data, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	var fields map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err != nil {
		panic(err) // The message came off the wire or out of the planner, so it is valid.
	}
	for name, value := range fields {
		i[name] = value
	}
	return i
}

// objectItem is the document as it was written, with its status beside it.
func objectItem(object *api.Object) item {
	i := item{"kind": object.Key().Kind, "state": object.State, "reason": object.Reason, "revision": object.Revision}.with(object.Document.Spec())
	if object.Plan != nil {
		plan := item{}.with(object.Plan)
		plan["revision"], i["plan"] = object.Plan.Revision, plan
	}
	if object.Document.GetComputeNode() != nil {
		held := map[string]uint32{}
		for _, slots := range object.Held {
			held[slots.Type] = slots.Count
		}
		i["registered"], i["held"] = object.Registered, held
	}
	return i
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func printList(out io.Writer, items []item) error {
	return printJSON(out, item{"items": append([]item{}, items...)})
}

// table prints aligned columns. An empty cell shows as a dash.
type table struct {
	writer *tabwriter.Writer
	indent string
}

func newTable(out io.Writer, indent string, titles ...string) table {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), indent}
	if len(titles) > 0 {
		t.row(titles...)
	}
	return t
}

func (t table) row(cells ...string) {
	for i, cell := range cells {
		if cell == "" {
			cells[i] = "-"
		}
	}
	fmt.Fprintln(t.writer, t.indent+strings.Join(cells, "\t"))
}

func (t table) flush() error { return t.writer.Flush() }

func arrows(path []string) string { return strings.Join(path, " → ") }

// shellWord quotes text, if it must, so that a shell takes it as it is.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)
