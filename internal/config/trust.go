package config

import (
	"fmt"
	"slices"

	"github.com/berth-ssh/berth/internal/identity"
	"github.com/berth-ssh/berth/internal/textfile"
)

// keyFile reads the file that v names with parse.
func keyFile[T any](c *Config, v value, parse func(data []byte) (T, error)) (result T, path string) {
	path = v.path()
	if path == "" {
		return result, path
	}
	c.KeyFiles = append(c.KeyFiles, path)
	data, err := textfile.ReadBytes(path)
	if err != nil {
		v.fail("%v", err)
	} else if result, err = parse(data); err != nil {
		v.fail("%s: %v", path, err)
	}
	return result, path
}

func parseKeys(data []byte) ([]identity.Key, error) { return identity.ParseKeys(textfile.Decode(data)) }

func (c *Config) readAuthorities(v value) {
	c.Trust.Authorities, _ = keyFile(c, v, func(data []byte) ([]identity.Key, error) {
		keys, err := parseKeys(data)
		if i := slices.IndexFunc(keys, func(key identity.Key) bool { return len(key.Options) > 0 }); i >= 0 {
			return nil, fmt.Errorf("an authority's key takes no options; remove %.40q", keys[i].Options[0])
		}
		return keys, err
	})
}

func (c *Config) readRevocations(v value) {
	c.Trust.Revoked, _ = keyFile(c, v, identity.ParseRevocations)
}
