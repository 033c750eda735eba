package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth-ssh/berth/internal/identity"
)

const (
	usersFile = "users.json"
	// clientsDir has a directory for each user whose key berth made.
	clientsDir = "clients"
)

// ReadUsers returns the users added by command to the state directory at path. It needs no lock.
func ReadUsers(path string) ([]identity.User, error) {
	path = filepath.Join(path, usersFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var users []identity.User
	if err := json.Unmarshal(data, &users); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return users, nil
}

// WriteUsers replaces the users added by command.
func (d *Dir) WriteUsers(users []identity.User) error {
	data, err := json.MarshalIndent(append([]identity.User{}, users...), "", "  ")
	if err == nil {
		_, err = d.WriteFile(usersFile, append(data, '\n'), 0o600)
	}
	return err
}

// ClientFile is the path of a file that a user's own ssh reads.
func (d *Dir) ClientFile(user, name string) string { return d.join(clientsDir, user, name) }

// WriteClientFile writes the file at ClientFile.
func (d *Dir) WriteClientFile(user, name string, data []byte, mode fs.FileMode) error {
	for _, dir := range []string{d.join(clientsDir), d.join(clientsDir, user)} {
		if err := errors.Join(os.MkdirAll(dir, 0o711), os.Chmod(dir, 0o711)); err != nil {
			return err
		}
	}
	_, err := d.WriteFile(filepath.Join(clientsDir, user, name), data, mode)
	return err
}

// RemoveClientFiles removes all that WriteClientFile wrote for a user.
func (d *Dir) RemoveClientFiles(user string) error { return os.RemoveAll(d.join(clientsDir, user)) }
