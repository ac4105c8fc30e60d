// Package store keeps the controller's objects and events in badger.
//
// A write is atomic, and on disk before it returns.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"google.golang.org/protobuf/proto"

	"github.com/loomway/loomway/controller/api"
)

// The layout. Objects and events are api messages in protobuf's wire format.
const (
	format       = 1
	formatKey    = "meta/format"
	revisionKey  = "meta/revision"
	objectPrefix = "object/"
	eventPrefix  = "event/"
)

// ErrTooBig refuses a write that cannot be made in one transaction.
var ErrTooBig = errors.New("too much to store in one transaction: split it up")

// Store is an open folder. One process may have it at a time.
type Store struct{ db *badger.DB }

// Contents is all that is stored.
type Contents struct {
	Revision uint64
	Objects  []*api.Object
	// Events are in sequence.
	Events []*api.Event
}

// Batch is one write.
type Batch struct {
	Revision uint64
	Put      []*api.Object
	Delete   []api.Key
	Events   []*api.Event
	// Expired are the sequence numbers of events to drop.
	Expired []uint64
}

// Open opens the store in a folder, making it if need be.
func Open(folder string) (*Store, error) {
	// Values above the threshold count only as a pointer toward the size of a
	// transaction, which may be 15% of a memtable.
	db, err := badger.Open(badger.DefaultOptions(folder).WithSyncWrites(true).WithLogger(nil).
		WithMemTableSize(32 << 20).WithNumMemtables(2).WithBlockCacheSize(8 << 20).
		WithValueThreshold(1 << 10).WithValueLogFileSize(256 << 20).WithDetectConflicts(false))
	if err != nil && strings.Contains(err.Error(), "Cannot acquire directory lock") {
		return nil, fmt.Errorf("another controller is using the store in %s", folder)
	} else if err != nil {
		return nil, fmt.Errorf("opening the store in %s: %w", folder, err)
	}
	if err := db.Update(checkFormat); err != nil {
		return nil, errors.Join(fmt.Errorf("the store in %s: %w", folder, err), db.Close())
	}
	return &Store{db}, nil
}

func checkFormat(txn *badger.Txn) error {
	item, err := txn.Get([]byte(formatKey))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return txn.Set([]byte(formatKey), []byte(strconv.Itoa(format)))
	} else if err != nil {
		return err
	}
	return item.Value(func(found []byte) error {
		if string(found) != strconv.Itoa(format) {
			return fmt.Errorf("it has format %s, and this release reads format %d", found, format)
		}
		return nil
	})
}

// Close releases the folder. No write may be under way.
func (s *Store) Close() error { return s.db.Close() }

// Load reads everything.
func (s *Store) Load() (*Contents, error) {
	contents := &Contents{}
	return contents, s.db.View(func(txn *badger.Txn) error {
		items := txn.NewIterator(badger.DefaultIteratorOptions)
		defer items.Close()
		for items.Rewind(); items.Valid(); items.Next() {
			key := string(items.Item().Key())
			if err := items.Item().Value(func(value []byte) error { return contents.add(key, value) }); err != nil {
				return fmt.Errorf("reading %q from the store: %w", key, err)
			}
		}
		return nil
	})
}

func (c *Contents) add(key string, value []byte) (err error) {
	switch {
	case key == revisionKey:
		c.Revision, err = strconv.ParseUint(string(value), 10, 64)
	case strings.HasPrefix(key, objectPrefix):
		object := &api.Object{}
		c.Objects, err = append(c.Objects, object), proto.Unmarshal(value, object)
	case strings.HasPrefix(key, eventPrefix):
		event := &api.Event{}
		c.Events, err = append(c.Events, event), proto.Unmarshal(value, event)
	}
	return err
}

// Write stores the whole batch, or none of it.
func (s *Store) Write(batch Batch) error {
	err := s.db.Update(func(txn *badger.Txn) error {
		err := txn.Set([]byte(revisionKey), strconv.AppendUint(nil, batch.Revision, 10))
		put := func(key []byte, message proto.Message) {
			var value []byte
			if err == nil {
				value, err = proto.Marshal(message)
			}
			if err == nil {
				err = txn.Set(key, value)
			}
		}
		remove := func(key []byte) {
			if err == nil {
				err = txn.Delete(key)
			}
		}
		for _, object := range batch.Put {
			put(objectKey(object.Key()), object)
		}
		for _, key := range batch.Delete {
			remove(objectKey(key))
		}
		for _, event := range batch.Events {
			put(eventKey(event.Sequence), event)
		}
		for _, sequence := range batch.Expired {
			remove(eventKey(sequence))
		}
		return err
	})
	if errors.Is(err, badger.ErrTxnTooBig) {
		return ErrTooBig
	}
	return err
}

// Compact reclaims the space of overwritten values. Call it now and then.
func (s *Store) Compact() error {
	if err := s.db.RunValueLogGC(0.5); !errors.Is(err, badger.ErrNoRewrite) {
		return err
	}
	return nil
}

func objectKey(key api.Key) []byte { return []byte(objectPrefix + key.Kind + "/" + key.Name) }

func eventKey(sequence uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(eventPrefix), sequence)
}
