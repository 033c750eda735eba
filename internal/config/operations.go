package config

func (c *Config) readMetrics(table value) {
	table.table(fields{"listen": func(v value) { c.MetricsListen = parsed(v, parseListen) }})
}

func (c *Config) readLog(table value) {
	table.table(fields{"format": func(v value) { c.JSONLog = v.choice("text", "json") == "json" }})
}
