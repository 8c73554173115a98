package follow

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Network file systems refuse leases for other reasons too.
var localFileSystems = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC}

// openForWriting asks for a read lease, which Linux refuses while any process
// has the file open for writing. It can tell only for the user's own files.
func openForWriting(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() // ends the lease
	var fs unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &fs) != nil || !slices.Contains(localFileSystems, uint32(fs.Type)) {
		return false
	}
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
