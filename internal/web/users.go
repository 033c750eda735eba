package web

import (
	"net/http"

	"github.com/berth-ssh/berth/internal/access"
	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/directions"
	"github.com/berth-ssh/berth/internal/identity"
)

func (c *call) users() ([]access.UserStatus, error) { return list(c.caller.Users()) }

type addedUser struct {
	Name string        `json:"name"`
	Role identity.Role `json:"role"`
	directions.Directions
	PrivateKey string `json:"private_key,omitempty"`
}

func (c *call) addUser(body struct {
	Name string `json:"name"`
	Key  string `json:"key,omitempty"`
	access.UserEdit
}) (added addedUser, err error) {
	var keys []identity.Key
	if body.Key != "" {
		keys, err = identity.ParseUsableKeys(body.Key)
		if err != nil {
			return added, invalid("key: %v", err)
		}
	}
	user, err := c.caller.NewUser(body.Name, body.UserEdit, keys)
	if err != nil {
		return added, err
	}
	private, err := c.caller.AddUser(user)
	if err != nil {
		return added, err
	}
	c.status = http.StatusCreated
	way, err := c.caller.Directions(user.Name)
	return addedUser{user.Name, user.Role, way, string(private)}, err
}

func (c *call) setUser(edit access.UserEdit) (none, error) {
	return none{}, c.caller.SetUser(c.r.PathValue("name"), edit)
}

func (c *call) removeUser(none) (none, error) {
	return none{}, c.caller.RemoveUser(c.r.PathValue("name"))
}

func (c *call) addKey(body struct {
	Key string `json:"key"`
}) (none, error) {
	keys, err := identity.ParseUsableKeys(body.Key)
	if err != nil {
		return none{}, invalid("key: %v", err)
	}
	return none{}, c.caller.AddKeys(c.r.PathValue("name"), keys)
}

func (c *call) removeKey(none) (none, error) {
	return none{}, c.caller.RemoveKeys(c.r.PathValue("name"), []string{c.text("fingerprint")})
}

func (c *call) ownCredentials() ([]access.CredentialStatus, error) {
	return list(c.caller.OwnCredentials(c.text("user")))
}

func (c *call) setCredential(given credential.Given) (none, error) {
	return none{}, c.caller.SetCredential(c.text("user"), c.r.PathValue("name"), given)
}

func (c *call) removeCredential(none) (none, error) {
	return none{}, c.caller.RemoveCredential(c.text("user"), c.r.PathValue("name"))
}
