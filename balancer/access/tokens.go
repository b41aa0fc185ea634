// Package access decides who a caller is and what they may do.
package access

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"evenkeel/internal/text"
)

// Role is what a caller may do.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"   // reads, and asks for dry runs
	Operator Role = "operator" // also changes things
	Sidecar  Role = "sidecar"  // reports load, and nothing else
)

// Roles lists every role.
func Roles() []Role { return []Role{Viewer, Operator, Sidecar} }

// Includes reports whether the role may do what the other may.
func (r Role) Includes(other Role) bool { return r == other || r == Operator && other == Viewer }

const (
	minTokenLength = 16
	maxTokenBytes  = 4096
)

// Tokens is a folder with a token file for each role. The files are read at each use, so a replaced token counts at once.
type Tokens string

// File is the path of a role's token.
func (dir Tokens) File(role Role) string { return filepath.Join(string(dir), string(role)+".token") }

// Create writes the tokens that are missing, readable by their owner alone, and checks those that are there.
func (dir Tokens) Create() error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	for _, role := range Roles() {
		_, err := ReadToken(dir.File(role))
		if errors.Is(err, fs.ErrNotExist) {
			err = writeWhole(dir.File(role), rand.Text()+rand.Text()+"\n")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeWhole leaves all of the text or no file, even if the power fails.
func writeWhole(path, text string) error {
	partial, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = partial.WriteString(text)
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

func (dir Tokens) roleOf(token string) (Role, bool) {
	for _, role := range Roles() {
		if own, err := ReadToken(dir.File(role)); err == nil && subtle.ConstantTimeCompare([]byte(own), []byte(token)) == 1 {
			return role, true
		}
	}
	return "", false
}

// ReadToken reads a token file.
func ReadToken(path string) (string, error) {
	data, err := text.Read(path, maxTokenBytes)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(data))
	if len(token) < minTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s does not hold a token: one line of at least %d printable ASCII characters", path, minTokenLength)
	}
	return token, nil
}
