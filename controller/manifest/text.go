package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a file as UTF-8 with Unix line ends, however it was saved.
// Any error is an *Error.
func ReadText(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fileError(file, err)
	}
	return normalize(file, data)
}

func fileError(file string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &Error{File: file, Cause: err.Error()}
}

func normalize(file string, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fileError(file, err)
	}
	// Files that were joined with cat have a byte-order mark at each seam, and
	// text that was copied from a web page has no-break spaces.
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u00a0", " ").Replace(string(data)))
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.ContainsRune(line, 0) {
			return nil, &Error{file, i + 1, "this is not UTF-8 text: save the file as UTF-8"}
		}
	}
	return data, nil
}

// parseFile returns the file's name for messages, and its non-empty documents.
func parseFile(file string, stdin io.Reader) (string, []*yaml.Node, error) {
	var text []byte
	var err error
	if file != "-" {
		text, err = ReadText(file)
	} else {
		file = "stdin"
		if text, err = io.ReadAll(stdin); err != nil {
			return file, nil, fileError(file, err)
		}
		text, err = normalize(file, text)
	}
	if err != nil {
		return file, nil, err
	}
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return file, roots, nil
		} else if err != nil {
			return file, nil, syntaxError(file, text, err)
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			roots = append(roots, document.Content[0])
		}
	}
}

func syntaxError(file string, text []byte, err error) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fileError(file, err)
	}
	lines := bytes.Split(bytes.TrimRight(text, "\n"), []byte("\n"))
	line, cause := min(max(1, fault.Mark.Line), len(lines)), "not valid YAML: "+fault.Message
	// The parser's own words for a tab do not always mention it. JSON may have tabs.
	if tabIndent.Match(lines[line-1]) && !strings.Contains(fault.ContextMsg, "flow") {
		return &Error{file, line, "YAML does not allow a tab in indentation: use spaces"}
	}
	if start := bytes.TrimSpace(lines[line-1]); bytes.HasPrefix(start, []byte("```")) {
		return &Error{file, line, "this is a Markdown fence: remove the lines of backticks"}
	}
	// A bracket that is left open is noticed only further on.
	if opened := fault.ContextMark.Line; opened > 0 && opened < line {
		cause += fmt.Sprintf(", %s that begins on line %d", fault.ContextMsg, opened)
	}
	return &Error{file, line, cause}
}

var tabIndent = regexp.MustCompile(`^ *\t`)
