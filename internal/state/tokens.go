package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

const tokensFile = "tokens.json"

// ReadTokens fills tokens with what WriteTokens last wrote, if anything.
func (d *Dir) ReadTokens(tokens any) error {
	data, err := os.ReadFile(d.join(tokensFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, tokens); err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it, or remove it to void every token and sign every browser out", d.join(tokensFile), err)
	}
	return nil
}

// WriteTokens replaces the hashes of the API's tokens and of the browsers' sessions.
func (d *Dir) WriteTokens(tokens any) error {
	data, err := json.MarshalIndent(tokens, "", "  ")
	if err == nil {
		_, err = d.WriteFile(tokensFile, append(data, '\n'), 0o600)
	}
	return err
}
