package config

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/textfile"
)

// maxSecret is far above any token or private key, and half of what Linux takes in one variable.
const maxSecret = 64 << 10

// secrets reads each value from where the table says. No problem that it reports holds a value.
func (c *Config) secrets(table value) map[string]string {
	secrets := map[string]string{}
	for _, v := range table.entries() {
		v.checkVariable()
		if places, ok := v.raw().(map[string]any); !ok || len(places) != 1 {
			v.fail(`say where the secret is, with either { file = "token.txt" } or { env = "NAME" }`)
			continue
		}
		v.table(fields{
			"file": func(place value) {
				secrets[v.name()], _ = keyFile(c, place, func(data []byte) (string, error) {
					text := textfile.Decode(data)
					if line, ok := strings.CutSuffix(text, "\n"); ok {
						text = strings.TrimSuffix(line, "\r")
					}
					return text, checkSecret(text)
				})
			},
			"env": func(place value) {
				secrets[v.name()] = fromEnvironment(place, func(text string) (string, error) { return text, checkSecret(text) })
			},
		})
	}
	return secrets
}

// fromEnvironment reads the daemon's variable that v names with parse.
func fromEnvironment(v value, parse func(text string) (string, error)) string {
	return parsed(v, func(name string) (string, error) {
		text, ok := os.LookupEnv(name)
		if !ok && (name != strings.ToUpper(name) || strings.ContainsAny(name, "-/+.=")) { // it may be the value itself
			return "", errors.New("the variable is not set; give its name here, not its value, and set it for the daemon")
		}
		if !ok {
			return "", fmt.Errorf("the variable %.70q is not set; set it for the daemon (sudo drops it unless told otherwise)", name)
		}
		return parse(text)
	})
}

func checkSecret(text string) error {
	switch {
	case len(text) < redact.MinLength:
		return fmt.Errorf("the secret is too short to redact safely: under %d bytes, it would match ordinary output; use a longer one, or put it in `env`",
			redact.MinLength)
	case len(text) > maxSecret:
		return fmt.Errorf("the secret is over the limit of %d KiB", maxSecret>>10)
	case strings.Contains(text, "\x00"):
		return errors.New("the secret holds a NUL byte, which a variable cannot; encode it")
	}
	return nil
}
