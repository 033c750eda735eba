package config

// Web is the dashboard and the HTTP API.
type Web struct{}

func (w *Web) read(table value) { table.table(fields{}) }

// setListen applies `serve --web`.
func (w *Web) setListen(string) error { return nil }
