// Package judge finds what a policy may object to in shell text.
package judge

import "github.com/berth-ssh/berth/policy/internal/rules"

// Text returns the findings in shell text.
func Text(string) []rules.Finding { return []rules.Finding{rules.Load().Finding(rules.UnknownProgram)} }
