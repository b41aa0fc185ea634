// Package e2e tests the built binary as an operator uses it, on both test beds.
package e2e
