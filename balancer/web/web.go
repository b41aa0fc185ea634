// Package web holds the daemon's page. It is plain HTML, CSS and JavaScript modules, with no build step.
package web

import (
	"embed"
	"net/http"
)

//go:embed index.html static
var files embed.FS

// Handler serves the page at / and what it needs under /static/.
func Handler() http.Handler { return http.FileServerFS(files) }
