package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/names"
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
	users, err := parseUsers(data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); restore it from a backup, or move it away to start without "+
			"the users that were added by command, and add them again with `berth user add`", path, err)
	}
	return users, nil
}

// ReadUsers is the function of that name. It also finds the keys that berth made, if the directory has been moved since.
func (d *Dir) ReadUsers() ([]identity.User, error) {
	users, err := ReadUsers(d.Path)
	for _, user := range users {
		for i, file := range user.IdentityFiles {
			if strings.HasSuffix(file, filepath.Join("/", clientsDir, user.Name, ClientKey)) {
				user.IdentityFiles[i] = d.ClientFile(user.Name, ClientKey)
			}
		}
	}
	return users, err
}

func parseUsers(data []byte) (users []identity.User, err error) {
	if err := json.Unmarshal(data, &users); err != nil {
		return nil, err
	}
	for _, user := range users {
		if name, _ := names.Parse(user.Name); name == "" || name != user.Name || !user.Role.AtLeast(identity.Agent) {
			return nil, fmt.Errorf("the user %.70q has no valid name or role", user.Name)
		}
	}
	_, err = identity.NewDirectory(nil, users, identity.Trust{})
	return users, err
}

// WriteUsers replaces the users added by command.
func (d *Dir) WriteUsers(users []identity.User) error {
	return d.writeJSON(usersFile, append([]identity.User{}, users...))
}

// ClientKey is the name of the private key among a user's client files.
const ClientKey = "id_ed25519"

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
