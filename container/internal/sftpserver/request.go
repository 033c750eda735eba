package sftpserver

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// request holds the fields of any request; its operation says which are set.
// The byte slices point into the packet, and last until the next one is read.
type request struct {
	id     uint32
	path   string
	flags  uint32
	attrs  attributes
	handle uint32
	offset int64
	length uint64
	data   []byte

	newPath   string // the name that a rename or a link makes
	newHandle uint32 // where copy-data writes
	newOffset int64

	user       string
	uids, gids []byte
}

// operation is one kind of request. Nothing runs until all of it is parsed, so
// a malformed request has no effect.
type operation struct {
	fields layout
	// run either builds a reply, or leaves its result to be sent as a status.
	run    func(*server, *request) error
	effect effect
}

// effect says whether an operation changes files. For open, its flags decide.
type effect bool

const (
	writes effect = false
	reads  effect = true
)

var operations = [...]operation{
	typeOpen:     {openFields, (*server).open, reads},
	typeClose:    {oneHandle, (*server).close, reads},
	typeRead:     {readFields, (*server).read, reads},
	typeWrite:    {writeFields, (*server).write, writes},
	typeLstat:    {onePath, (*server).lstat, reads},
	typeFstat:    {oneHandle, (*server).fstat, reads},
	typeSetstat:  {pathAndAttrs, (*server).setstat, writes},
	typeFsetstat: {handleAndAttrs, (*server).fsetstat, writes},
	typeOpendir:  {onePath, (*server).opendir, reads},
	typeReaddir:  {oneHandle, (*server).readdir, reads},
	typeRemove:   {onePath, (*server).remove, writes},
	typeMkdir:    {pathAndAttrs, (*server).mkdir, writes},
	typeRmdir:    {onePath, (*server).rmdir, writes},
	typeRealpath: {onePath, (*server).realpath, reads},
	typeStat:     {onePath, (*server).stat, reads},
	typeRename:   {twoPaths, (*server).rename, writes},
	typeReadlink: {onePath, (*server).readlink, reads},
	typeSymlink:  {twoPaths, (*server).symlink, writes},
}

// extensions are those of section 4 of OpenSSH's PROTOCOL file.
var extensions = [...]struct {
	name, version string
	operation
}{
	{"posix-rename@openssh.com", "1", operation{twoPaths, (*server).posixRename, writes}},
	{"statvfs@openssh.com", "2", operation{onePath, (*server).statvfs, reads}},
	{"fstatvfs@openssh.com", "2", operation{oneHandle, (*server).fstatvfs, reads}},
	{"hardlink@openssh.com", "1", operation{twoPaths, (*server).hardlink, writes}},
	{"fsync@openssh.com", "1", operation{oneHandle, (*server).fsync, reads}},
	{"lsetstat@openssh.com", "1", operation{pathAndAttrs, (*server).lsetstat, writes}},
	{"limits@openssh.com", "1", operation{noFields, (*server).limits, reads}},
	{"expand-path@openssh.com", "1", operation{onePath, (*server).expandPath, reads}},
	{"copy-data", "1", operation{copyFields, (*server).copyData, writes}},
	{"home-directory", "1", operation{oneUser, (*server).homeDirectory, reads}},
	{"users-groups-by-id@openssh.com", "1", operation{idLists, (*server).namesByID, reads}},
}

func (*server) unsupported(*request) error { return unix.ENOSYS }

// parseInit checks the first packet. The client's version does not matter: one
// that asks for a later version has to accept 3.
func parseInit(packet []byte) error {
	d := decoder{rest: packet}
	packetType := d.byte()
	d.uint32()
	if d.bad || packetType != typeInit {
		return fmt.Errorf("%w: the session does not begin with SSH_FXP_INIT", errMalformed)
	}
	return nil
}

// parseRequest fills r from a packet, and touches nothing else. Bytes after the
// last field are ignored, because some clients add fields of later versions.
func parseRequest(packet []byte, r *request) (operation, error) {
	d := decoder{rest: packet}
	packetType := d.byte()
	*r = request{id: d.uint32()}

	op := operation{noFields, (*server).unsupported, reads}
	if packetType == typeExtended {
		name := d.text()
		for _, e := range extensions {
			if e.name == name {
				op = e.operation
			}
		}
	} else if int(packetType) < len(operations) && operations[packetType].run != nil {
		op = operations[packetType]
	}
	r.decode(&d, op.fields)
	if d.bad {
		return operation{}, fmt.Errorf("%w of type %d", errMalformed, packetType)
	}
	return op, nil
}

// layout names the fields that follow a request's ID.
type layout int

const (
	noFields layout = iota
	onePath
	twoPaths
	pathAndAttrs
	oneHandle
	handleAndAttrs
	openFields
	readFields
	writeFields
	copyFields
	oneUser
	idLists
)

// decode reads the fields. An offset too large for int64 turns negative, which
// the kernel refuses.
func (r *request) decode(d *decoder, fields layout) {
	switch fields {
	case noFields:
	case onePath:
		r.path = d.text()
	case twoPaths:
		r.path, r.newPath = d.text(), d.text()
	case pathAndAttrs:
		r.path, r.attrs = d.text(), d.attributes()
	case oneHandle:
		r.handle = d.handle()
	case handleAndAttrs:
		r.handle, r.attrs = d.handle(), d.attributes()
	case openFields:
		r.path, r.flags, r.attrs = d.text(), d.uint32(), d.attributes()
	case readFields:
		r.handle, r.offset, r.length = d.handle(), int64(d.uint64()), uint64(d.uint32())
	case writeFields:
		r.handle, r.offset, r.data = d.handle(), int64(d.uint64()), d.bytes()
	case copyFields:
		r.handle, r.offset, r.length = d.handle(), int64(d.uint64()), d.uint64()
		r.newHandle, r.newOffset = d.handle(), int64(d.uint64())
	case oneUser:
		r.user = d.text()
	case idLists:
		r.uids, r.gids = d.bytes(), d.bytes()
		if len(r.uids)%4 != 0 || len(r.gids)%4 != 0 {
			d.fail()
		}
	}
}
