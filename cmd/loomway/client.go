package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/controller/manifest"
)

const defaultServer = "127.0.0.1:7400"

// server is the flags that say how to reach the controller.
type server struct{ address, ca string }

func (s *server) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.address, "server", "", "the controller, as HOST:PORT or unix://PATH (default $LOOMWAY_SERVER, else "+defaultServer+")")
	cmd.Flags().StringVar(&s.ca, "tls-ca", "", "use TLS, and check the controller against this PEM `file`")
}

var grpcWrapping = regexp.MustCompile(`^connection error: desc = "(?:transport: )?(?:Error while dialing: )?(.*)"$`)

// with runs use on a connection.
func (s *server) with(use func(api.ControllerClient) error) error {
	address := cmp.Or(s.address, os.Getenv("LOOMWAY_SERVER"), defaultServer)
	conn, err := transport.Dial(address, s.ca)
	if err != nil {
		return usagef("%v", err)
	}
	defer conn.Close()
	if err = use(api.NewControllerClient(conn)); status.Code(err) == codes.Unavailable {
		cause := grpcWrapping.ReplaceAllString(status.Convert(err).Message(), "$1")
		if s.ca == "" && strings.Contains(cause, "server preface") {
			cause += " (if it speaks TLS, give --tls-ca)"
		}
		return fmt.Errorf("cannot reach the controller at %s: %s", address, cause)
	}
	return err
}

// files is the -f flag.
type files []string

func (f *files) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP((*[]string)(f), "file", "f", nil, "a `file` of documents, a folder of them, or - for standard input; may repeat")
}

func (f *files) load(cmd *cobra.Command) (*manifest.Bundle, error) {
	if len(*f) == 0 {
		return nil, usagef("give the documents with -f FILE")
	}
	return manifest.Load(*f, cmd.InOrStdin())
}

// parseKind reads a kind in the singular or the plural, in any case.
func parseKind(word string, others ...string) (string, error) {
	kinds := slices.Concat(api.Kinds(), others)
	singular := strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(word), "-", ""), "s")
	if singular == "app" {
		return api.KindApplication, nil
	}
	for _, kind := range kinds {
		if strings.EqualFold(kind, singular) {
			return kind, nil
		}
	}
	return "", usagef("unknown kind %q: give one of %s", word, strings.ToLower(strings.Join(kinds, ", ")))
}

// splitKind accepts "KIND/NAME" for "KIND NAME".
func splitKind(args []string) (kind string, names []string) {
	if kind, name, ok := strings.Cut(args[0], "/"); ok {
		return kind, append([]string{name}, args[1:]...)
	}
	return args[0], args[1:]
}

// parseKeys reads "KIND NAME...".
func parseKeys(args []string) ([]api.Key, error) {
	word, names := splitKind(args)
	kind, err := parseKind(word)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 || slices.Contains(names, "") {
		return nil, usagef("give the name of the %s", strings.ToLower(kind))
	}
	var keys []api.Key
	for _, name := range names {
		keys = append(keys, api.Key{Kind: kind, Name: name})
	}
	return keys, nil
}

// parseKey reads "KIND NAME".
func parseKey(args []string) (api.Key, error) {
	keys, err := parseKeys(args)
	if err != nil {
		return api.Key{}, err
	}
	if len(keys) > 1 {
		return api.Key{}, usagef("give one name")
	}
	return keys[0], nil
}
