//go:build !linux && !darwin

package sidecar

import "evenkeel/model"

// volumesOf leaves the disks to the admin API on this system.
func volumesOf([]string) []model.Volume { return nil }
