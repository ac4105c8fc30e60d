package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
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
	// Files that were joined with cat have a byte-order mark at each seam.
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(string(data)))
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
	} else if file = "stdin"; stdin != nil {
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

var (
	yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	tabIndent = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
)

func syntaxError(file string, text []byte, err error) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	// The parser's own words for a tab do not mention it. JSON may have tabs.
	if at := tabIndent.FindIndex(text); at != nil && !bytes.ContainsAny(bytes.TrimSpace(text)[:1], "{[") {
		return &Error{file, bytes.Count(text[:at[0]], []byte("\n")) + 1, "YAML does not allow a tab in indentation: use spaces"}
	}
	return &Error{file, max(1, line), "not valid YAML: " + parts[2]}
}
