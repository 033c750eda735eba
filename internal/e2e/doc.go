// Package e2e tests the built binary as people use it: real containers, and
// OpenSSH's client wherever it can express the case. It needs root; `make test` sees to that.
package e2e
