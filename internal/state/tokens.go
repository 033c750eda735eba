package state

const tokensFile = "tokens.json"

// ReadTokens fills tokens with what WriteTokens last wrote, if anything.
func (d *Dir) ReadTokens(tokens any) error {
	return d.readJSON(tokensFile, tokens, "restore it, or remove it to void every token and sign every browser out")
}

// WriteTokens replaces the hashes of the API's tokens and of the browsers' sessions.
func (d *Dir) WriteTokens(tokens any) error { return d.writeJSON(tokensFile, tokens) }
