package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/loomway/loomway/controller/api"
	"github.com/loomway/loomway/lab/testkit"
)

func path(name string) *api.Object {
	return &api.Object{Document: &api.Document{Kind: &api.Document_Path{Path: &api.Path{Name: name}}}}
}

func TestWritesSurviveReopening(t *testing.T) {
	folder := t.TempDir()
	s, err := Open(folder)
	testkit.Must(t, err)
	testkit.Must(t, s.Write(Batch{Revision: 2, Put: []*api.Object{path("a"), path("b/ü")}, Events: []*api.Event{{Sequence: 1}, {Sequence: 255}}}))
	testkit.Must(t, s.Write(Batch{Revision: 3, Delete: []api.Key{path("a").Key()}, Events: []*api.Event{{Sequence: 256}}, Expired: []uint64{1}}))

	_, err = Open(folder)
	testkit.Says(t, err, "another controller is using the store")

	huge := Batch{Revision: 4}
	for i := range 20000 {
		huge.Put = append(huge.Put, path(fmt.Sprint(i, strings.Repeat("x", 200))))
	}
	if err := s.Write(huge); !errors.Is(err, ErrTooBig) {
		t.Errorf("a huge write gives %v", err)
	}

	testkit.Must(t, s.Close())
	s, err = Open(folder)
	testkit.Must(t, err)
	defer s.Close()
	c, err := s.Load()
	testkit.Must(t, err)
	testkit.Equal(t, "contents",
		[]any{c.Revision, len(c.Objects), c.Objects[0].Key().Name, len(c.Events), c.Events[0].Sequence},
		[]any{uint64(3), 1, "b/ü", 2, uint64(255)})
}

func TestAnotherFormatIsRefused(t *testing.T) {
	folder := t.TempDir()
	s, err := Open(folder)
	testkit.Must(t, err)
	testkit.Must(t, s.db.Update(func(txn *badger.Txn) error { return txn.Set([]byte(formatKey), []byte("2")) }))
	testkit.Must(t, s.Close())
	_, err = Open(folder)
	testkit.Says(t, err, "it has format 2")
}
