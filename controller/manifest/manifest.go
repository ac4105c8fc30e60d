// Package manifest reads the YAML and JSON files that users write, and
// remembers the line of everything in them so that any fault can be placed.
package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/intent"
)

// Error is bad input, with where it stands.
type Error struct {
	File string
	// Line is zero when the fault is the file's as a whole.
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

// Bundle is the documents of some files.
type Bundle struct {
	Documents []*api.Document
	origins   []*origin
}

// Load reads and validates files. A name may be a folder, which stands for its
// .yaml, .yml and .json files, or "-" for stdin. Any error is an *Error.
func Load(names []string, stdin io.Reader) (*Bundle, error) {
	bundle := &Bundle{}
	for _, name := range names {
		files, err := expand(name)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := bundle.read(file, stdin); err != nil {
				return nil, err
			}
		}
	}
	if len(bundle.Documents) == 0 {
		return nil, &Error{File: strings.Join(names, ", "), Cause: "holds no documents"}
	}
	return bundle, bundle.Locate(intent.Validate(bundle.Documents))
}

// Locate turns a fault in one of the documents, wherever it was found, into an
// *Error with the file and line. It returns any other error as it is.
func (b *Bundle) Locate(err error) error {
	if fault, ok := api.AsFieldError(err); ok && fault.Document < len(b.origins) {
		return b.origins[fault.Document].fault(fault.Field, fault.Cause)
	}
	return err
}

func expand(name string) ([]string, error) {
	if info, err := os.Stat(name); name == "-" || err != nil || !info.IsDir() {
		return []string{name}, nil //nolint:nilerr // Reading the file reports it.
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return nil, fileError(name, err)
	}
	var files []string
	for _, entry := range entries {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
			files = append(files, filepath.Join(name, entry.Name()))
		}
	}
	return files, nil
}

func (b *Bundle) read(file string, stdin io.Reader) error {
	file, roots, err := parseFile(file, stdin)
	if err != nil {
		return err
	}
	for _, root := range roots {
		items := []*yaml.Node{root}
		if root.Kind == yaml.SequenceNode {
			items = root.Content
		}
		for _, item := range items {
			d := newDecoder(file, item)
			document, err := d.document(item)
			if err != nil {
				return err
			}
			b.Documents, b.origins = append(b.Documents, document), append(b.origins, d.origin)
		}
	}
	return nil
}

// LoadConfig reads a file of one document, which has no kind, into message. It
// then calls check, whose *api.FieldError it places too. Any error is an *Error.
func LoadConfig(file string, message proto.Message, check func() error) error {
	file, roots, err := parseFile(file, os.Stdin)
	if err != nil || len(roots) == 0 {
		return err
	}
	if len(roots) > 1 {
		return &Error{file, roots[1].Line, "a configuration is one document, and this begins a second"}
	}
	d := newDecoder(file, roots[0])
	if err := d.message("", roots[0], message.ProtoReflect()); err != nil {
		return err
	}
	if err = intent.CheckFields(message); err == nil {
		err = check()
	}
	return (&Bundle{origins: []*origin{d.origin}}).Locate(err)
}

// origin is where a document's fields stand.
type origin struct {
	file  string
	lines map[string]int
}

// fault places a fault at the field or, if that is absent, at its container.
func (o *origin) fault(field, cause string) error {
	if field != "" {
		cause = field + ": " + cause
	}
	for o.lines[field] == 0 && field != "" {
		field = field[:max(0, strings.LastIndexAny(field, ".["))]
	}
	return &Error{o.file, o.lines[field], cause}
}
