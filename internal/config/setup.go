package config

// Setup is how a workspace begins and ends.
type Setup struct{}

func setupFields(*layer) fields { return fields{} }
