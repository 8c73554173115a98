package follow

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// localFileSystems are those on which a refused lease shows that the file has
// a writer. Network file systems refuse leases for other reasons too.
var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC,
	unix.XFS_SUPER_MAGIC,
	unix.BTRFS_SUPER_MAGIC,
	unix.TMPFS_MAGIC,
	unix.OVERLAYFS_SUPER_MAGIC,
}

// openForWriting reports whether a process is known to have a file open for writing. It asks for
// a read lease, which Linux refuses while there is such a process. It can tell only for the user's own files.
func openForWriting(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() // Closing the file ends the lease.

	var fileSystem unix.Statfs_t
	if err := unix.Fstatfs(int(f.Fd()), &fileSystem); err != nil {
		return false
	}
	if !slices.Contains(localFileSystems, uint32(fileSystem.Type)) {
		return false
	}
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
