//go:build linux || darwin

package sidecar

import (
	"syscall"

	"evenkeel/model"
)

// volumesOf groups the log dirs by file system. It gives nothing unless it can see them all.
func volumesOf(dirs []string) []model.Volume {
	var volumes []model.Volume
	byDevice := map[uint64]int{}
	for _, dir := range dirs {
		var (
			file  syscall.Stat_t
			usage syscall.Statfs_t
		)
		if syscall.Stat(dir, &file) != nil || syscall.Statfs(dir, &usage) != nil {
			return nil
		}
		device := uint64(file.Dev) //nolint:unconvert // its type differs between systems
		if _, seen := byDevice[device]; !seen {
			byDevice[device] = len(volumes)
			block := float64(usage.Bsize)
			volumes = append(volumes, model.Volume{TotalBytes: block * float64(usage.Blocks), UsableBytes: block * float64(usage.Bavail)})
		}
		volume := &volumes[byDevice[device]]
		volume.Dirs = append(volume.Dirs, dir)
	}
	return volumes
}
