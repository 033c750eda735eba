package image

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// openDirectory makes a layer of a tree of files, so that its copy passes the same checks as any other image.
func openDirectory(path, store string) (source, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return source{}, err
	}
	if below, err := filepath.Rel(path, store); err == nil && filepath.IsLocal(below) {
		return source{}, errors.New("the directory holds berth's state, which no workspace may see; name one that holds only the image")
	}
	return source{layers: []layer{{open: func(string) (io.ReadCloser, error) {
		root, err := os.OpenRoot(path)
		if err != nil {
			return nil, err
		}
		reader, writer := io.Pipe()
		go func() { // ends when the reader is closed
			defer root.Close()
			writer.CloseWithError(pack(root, writer))
		}()
		return reader, nil
	}}}}, nil
}

// packer writes a tree as a tar stream. It stays on one file system, so that a mounted /proc is left out.
type packer struct {
	root    *os.Root
	archive *tar.Writer
	device  uint64
	// linked has the first name of each inode that has several.
	linked map[uint64]string
}

func pack(root *os.Root, w io.Writer) error {
	p := packer{root: root, archive: tar.NewWriter(w), linked: map[uint64]string{}}
	if err := p.add("."); err != nil {
		return err
	}
	return p.archive.Close()
}

func (p *packer) add(path string) error {
	info, err := p.root.Lstat(path)
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	header := &tar.Header{Name: path, Mode: int64(stat.Mode & 0o7777), Uid: int(stat.Uid), Gid: int(stat.Gid), ModTime: info.ModTime()}
	switch first := p.linked[stat.Ino]; {
	case info.IsDir():
		return p.addDirectory(header, stat.Dev)
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = p.root.Readlink(path); err != nil {
			return err
		}
	case !info.Mode().IsRegular():
		return nil
	case first != "" && stat.Nlink > 1:
		header.Typeflag, header.Linkname = tar.TypeLink, first
	default:
		if stat.Nlink > 1 {
			p.linked[stat.Ino] = path
		}
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		return p.addFile(header)
	}
	return p.archive.WriteHeader(header)
}

func (p *packer) addDirectory(header *tar.Header, device uint64) error {
	header.Typeflag = tar.TypeDir
	if header.Name == "." {
		p.device = device
	}
	if err := p.archive.WriteHeader(header); err != nil || device != p.device {
		return err
	}
	entries, err := fs.ReadDir(p.root.FS(), header.Name)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = p.add(filepath.Join(header.Name, entries[i].Name()))
	}
	return err
}

func (p *packer) addFile(header *tar.Header) error {
	file, err := p.root.OpenFile(header.Name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // in case it has become a FIFO
	if err != nil {
		return err
	}
	defer file.Close()
	if err := p.archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(p.archive, file, header.Size)
	return err
}
