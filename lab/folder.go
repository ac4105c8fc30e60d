package lab

import (
	"fmt"
	"net"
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

func (f Folder) dial() (*net.UnixConn, error) {
	return net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: f.file("control")})
}
