//go:build long

package balancer_test

const storySeeds, weekSeeds = 500, 5
