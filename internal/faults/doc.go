// Package faults tests the whole daemon while things around it go wrong. It runs on the embedded cluster, with no
// sockets and with time that passes at once.
package faults
