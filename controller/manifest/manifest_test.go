package manifest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/testkit"
)

const clean = `kind: Network
name: métro
nodes:
  - {name: "no"}
  - {name: "1e3", address: 10.0.1.10}
links:
  - {from: "no", to: "1e3", bandwidth: 1Gbps, delay: 4ms}
  - {from: "1e3", to: "no", bandwidth: 1Gbps, delay: 5ms}
---
kind: Application
name: vr
inputs:
  - {name: video, address: 10.0.1.10, size: 200MB}
tasks:
  - name: detect
    type: gpu
    reads: [video]
    writes: {people: 5MB}
`

func load(text string) (*Bundle, error) { return Load([]string{"-"}, strings.NewReader(text)) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := load(clean)
	testkit.Must(t, err)
	network := want.Documents[0].GetNetwork()
	testkit.Equal(t, "values", []any{network.Nodes[1].Name, network.Links[0].GetBandwidth(), network.Links[0].GetDelay()}, []any{"1e3", 1e9, 0.004})

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	testkit.Must(t, err)
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"byte-order marks": "\ufeff" + edit("---\n", "---\n\ufeff"),
		"CRLF":             edit("\n", "\r\n"),
		"UTF-16":           utf16,
		"empty documents":  "---\n# nothing\n---\n" + clean + "---\n",
		"JSON's escapes":   edit("métro", `"m\u00e9tro"`, "1Gbps", `"1Gbit\/s"`),
		"no-break spaces":  edit(" ", "\u00a0"),
		"no quotes":        edit(`"`, ""),
		"other spellings":  edit("1Gbps", "1000 Mbit/s", "200MB", "2e8", "gpu", "GPU", "Network", "network", "[video]", "video"),
		"empty values":     clean + "    forEach:\n  -\noutputs:\n",
		"anchors":          edit(`- {from: "no"`, `- &link {from: "no"`, "bandwidth: 1Gbps, delay: 5ms", "<<: *link, delay: 5ms"),
	} {
		got, err := load(text)
		if err != nil || !proto.Equal(&api.ApplyRequest{Documents: got.Documents}, &api.ApplyRequest{Documents: want.Documents}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestFaultsHaveLineAndCause(t *testing.T) {
	for _, c := range [][3]string{
		{"delay: 4ms", "dealy: 4ms", `stdin:7: links[0]: unknown key "dealy": the keys here are from, to,`},
		{"delay: 5ms", "delay: 5", `stdin:8: links[1].delay: "5" needs a unit`},
		{"delay: 5ms", "used: 2G", `stdin:8: links[1].used: 2Gbps is more than the link's bandwidth`},
		{"delay: 5ms", "used: 0,5G", `stdin:8: links[1]: unknown key "5G": a comma ends a value`},
		{"200MB", "200MiBs", `stdin:13: inputs[0].size: unknown unit "MiBs"`},
		{", size: 200MB", "", `stdin:13: inputs[0].size: is required`},
		{"5MB", "-5MB", `stdin:18: tasks[0].writes["people"]: must be a number of zero or more`},
		{"10.0.1.10, size", "10.0.1.300, size", `stdin:13: inputs[0].address: "10.0.1.300" is no IP address`},
		{"gpu", "tpu", `stdin:16: tasks[0].type: "tpu" is not one of cpu, gpu`},
		{"[video]", "[video, audio]", `stdin:17: tasks[0].reads[1]: nobody writes "audio"`},
		{"[video]", "[people]", `stdin:17: tasks[0].reads: the tasks form a cycle: detect → detect`},
		{"name: vr", `name: "v\e[2J"`, `stdin:11: name: "v\x1b[2J" has a control character`},
		{"name: vr\n", "", `stdin:10: name: is required`},
		{"Application", "App", `stdin:10: unknown kind "App"`},
		{"---\n", "", `stdin:9: "kind" is given twice: put a line of ---`},
		{"    type", "\ttype", `stdin:16: YAML does not allow a tab`},
		{"    type", "   type", `stdin:16: not valid YAML: did not find expected '-'`},
		{"4ms}", "4ms", `that begins on line 7`},
		{"métro", "m\xe9tro", `stdin:2: this is not UTF-8`},
		{"- name: detect", "- &self\n    <<: *self\n    name: detect", `aliases expand`},
		{"---\n", "---\nkind: Network\nname: métro\n---\n", `stdin:11: name: network/métro is given twice`},
	} {
		_, err := load(strings.Replace(clean, c[0], c[1], 1))
		testkit.Says(t, err, c[2])
	}
}

func TestFolderStandsForItsDocuments(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"a.yml": clean, "notes.txt": "not YAML: [", "._a.yml": "\x00", "b.JSON": "[{\n\t\"kind\": \"Path\", \"name\": \"p\", \"from\": \"a\", \"to\": \"b\"}]",
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	bundle, err := Load([]string{folder}, nil)
	testkit.Must(t, err)
	testkit.Equal(t, "documents", len(bundle.Documents), 3)
	testkit.Says(t, bundle.Locate((&api.FieldError{Document: 2, Field: "match.port", Cause: "no"}).GRPCStatus().Err()), "b.JSON:1: match.port: no")
}

func TestTheManualsExamplesLoad(t *testing.T) {
	examples := func(page string) [][]string {
		text, err := os.ReadFile("../../docs/" + page)
		testkit.Must(t, err)
		return regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1)
	}
	var kinds []string
	for _, example := range examples("documents.md") {
		bundle, err := load(example[1])
		testkit.Must(t, err)
		kinds = append(kinds, bundle.Documents[0].Key().Kind)
	}
	testkit.Equal(t, "kinds", kinds, api.Kinds())

	file := filepath.Join(t.TempDir(), "config.yaml")
	testkit.Must(t, os.WriteFile(file, []byte(examples("running.md")[0][1]), 0o600))
	testkit.Must(t, LoadConfig(file, &api.Config{}, func() error { return nil }))
}
