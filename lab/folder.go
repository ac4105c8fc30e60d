package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

// longestSocket is the longest path that a Unix socket may have on every system.
const longestSocket = 103

// Folder is where a lab keeps its files: the controller's socket, and all else
// under lab.d. Other files in it are left alone.
type Folder string

// NewFolder makes the path absolute, and checks that sockets fit in it.
func NewFolder(path string) (Folder, error) {
	absolute, err := filepath.Abs(path)
	folder := Folder(absolute)
	if over := len(folder.file("999.sock")) - longestSocket; err == nil && over > 0 {
		err = fmt.Errorf("the path of %s is %d bytes too long for a Unix socket in it", absolute, over)
	}
	return folder, err
}

// Server is the address of the lab's controller.
func (f Folder) Server() string { return "unix://" + f.socket() }

func (f Folder) socket() string { return filepath.Join(string(f), "loomway.sock") }

func (f Folder) file(name string) string { return filepath.Join(string(f), "lab.d", name) }

// createdMark is a file that says that the folder itself is ours to remove.
const createdMark = "created"

func (f Folder) dial() (*net.UnixConn, error) {
	return net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: f.file("control")})
}

// prepare makes the folder ready, and clears what a killed lab left in it.
func (f Folder) prepare() error {
	if conn, err := f.dial(); err == nil {
		return errors.Join(fmt.Errorf("a lab is already up in %s", f), conn.Close())
	}
	if err := f.clear(); err != nil {
		return err
	}
	_, missing := os.Stat(string(f))
	if err := os.MkdirAll(f.file(""), 0o700); err != nil || missing == nil {
		return err
	}
	return writeFile(f.file(createdMark), nil)
}

func (f Folder) clear() error {
	_, unmarked := os.Stat(f.file(createdMark))
	err := os.RemoveAll(f.file(""))
	if gone := os.Remove(f.socket()); !errors.Is(gone, fs.ErrNotExist) {
		err = errors.Join(err, gone)
	}
	if unmarked == nil {
		_ = os.Remove(string(f)) // It stays if the user has put files in it.
	}
	return err
}
