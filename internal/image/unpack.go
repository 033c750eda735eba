package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	umoci "github.com/opencontainers/umoci/oci/layer"
	"golang.org/x/sys/unix"
)

const (
	whiteoutPrefix = ".wh."
	// nobody owns what belongs to an ID that a workspace does not have. On the host, such an ID could be some workspace's own.
	nobody = 65534
)

// unpacker applies layers to a tree that nobody else can reach yet. umoci
// resolves every path inside that tree; what an entry may be is decided here.
type unpacker struct {
	root   string
	limits limits
	// uid and gid own everything, unless uid is root's.
	uid, gid                  int
	bytes, entries, unchecked int64

	// These start afresh with each layer.
	extractor    *umoci.TarExtractor
	dirs, absent map[string]bool
	names        int
}

func newUnpacker(root string, limits limits) (*unpacker, error) {
	pinAccountLookups()
	return &unpacker{root: root, limits: limits, uid: os.Geteuid(), gid: os.Getegid(), unchecked: checkEvery}, os.Mkdir(root, 0o755)
}

func (u *unpacker) apply(layer io.Reader) error {
	u.extractor, u.dirs, u.absent, u.names = umoci.NewTarExtractor(nil), map[string]bool{"/": true}, map[string]bool{}, 0
	for archive := tar.NewReader(layer); ; {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if err := u.entry(header, archive); err != nil {
			// The paths in these are the store's, which say nothing to whoever pulls.
			if errno := unix.Errno(0); errors.As(err, &errno) {
				err = errno
			}
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
}

func (u *unpacker) entry(given *tar.Header, content io.Reader) error {
	// A new header leaves behind the extended attributes, which hold file capabilities and overlayfs's marks.
	header := &tar.Header{
		Typeflag: given.Typeflag, Name: path.Clean("/" + given.Name), Linkname: given.Linkname,
		Mode: given.Mode & (0o777 | unix.S_ISVTX), Uid: given.Uid, Gid: given.Gid, ModTime: given.ModTime,
	}
	if len(header.Name) >= unix.PathMax {
		return unix.ENAMETOOLONG
	}
	if gone, ok := strings.CutPrefix(path.Base(header.Name), whiteoutPrefix); ok && (gone == "" || gone == "." || gone == "..") {
		return errors.New("a whiteout must name a file of its own directory") // umoci would remove what is above
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		header.Typeflag, header.Size = tar.TypeReg, given.Size
	case tar.TypeDir, tar.TypeSymlink:
	case tar.TypeLink:
		if u.absent[path.Clean("/"+header.Linkname)] {
			return u.count(header)
		}
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo, tar.TypeXGlobalHeader:
		u.absent[header.Name] = true
		return u.count(header)
	default:
		return fmt.Errorf("unknown kind of entry %q", header.Typeflag)
	}
	if err := u.makeDir(path.Dir(header.Name)); err != nil {
		return err
	}
	return u.write(header, content)
}

// makeDir supplies the directories that a layer only implies, so that they are counted and do not depend on the umask.
func (u *unpacker) makeDir(name string) error {
	if u.dirs[name] {
		return nil
	}
	if err := u.makeDir(path.Dir(name)); err != nil {
		return err
	}
	u.dirs[name] = true
	onDisk, err := securejoin.SecureJoin(u.root, name)
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755}
	if _, err := os.Lstat(onDisk); !errors.Is(err, fs.ErrNotExist) {
		return u.remember(name)
	}
	header.Name = strings.TrimPrefix(onDisk, u.root) // name may be a link to what is missing
	if header.Name != name {
		if err := u.makeDir(path.Dir(header.Name)); err != nil {
			return err
		}
	}
	return u.write(header, nil)
}

func (u *unpacker) remember(name string) error {
	u.names += len(name)
	if u.names > maxNames {
		return errors.New("the layer's paths are too many and too long")
	}
	return nil
}

func (u *unpacker) count(header *tar.Header) error {
	return errors.Join(u.remember(header.Name), u.charge(header.Size))
}

func (u *unpacker) write(header *tar.Header, content io.Reader) error {
	if err := u.count(header); err != nil {
		return err
	}
	for _, id := range []*int{&header.Uid, &header.Gid} {
		if *id < 0 || *id > nobody {
			*id = nobody
		}
	}
	if u.uid != 0 { // who must be able to fill, read and remove the tree without privilege
		header.Uid, header.Gid = u.uid, u.gid
		header.Mode |= 0o400
		if header.Typeflag == tar.TypeDir {
			header.Mode |= 0o700
		}
	}
	return u.extractor.UnpackEntry(u.root, header, content)
}
