package config

func (c *Config) imageFields(*layer) fields {
	return fields{"image": func(v value) { v.choice("host") }}
}
