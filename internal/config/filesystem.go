package config

// Filesystem is what a workspace has besides its image and its home.
type Filesystem struct{}

func (c *Config) filesystemFields(*layer) fields { return fields{} }
