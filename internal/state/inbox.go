package state

import (
	"errors"
	"io/fs"
	"os"
)

const inboxFile = "inbox.json"

// ReadInbox returns what WriteInbox last wrote, or nil.
func (d *Dir) ReadInbox() (data []byte, path string, err error) {
	path = d.join(inboxFile)
	if data, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		return nil, path, nil
	}
	return data, path, err
}

// WriteInbox replaces the open requests, unused approvals and remembered rules.
func (d *Dir) WriteInbox(data []byte) error {
	_, err := d.WriteFile(inboxFile, data, 0o600)
	return err
}
