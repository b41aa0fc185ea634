package access

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Guard admits or refuses requests.
type Guard struct {
	Tokens Tokens
	// OpenReading makes a viewer of a caller without credentials. It is for a daemon that only this machine can reach.
	OpenReading bool
}

// Caller is who has made a request.
type Caller struct {
	Role Role
	Name string // for history
}

// Denial is why a request is refused.
type Denial struct {
	Known  bool // who is calling is known, and it is they who may not
	Reason string
}

// Admit returns the caller if they have the role, and otherwise why not.
func (g Guard) Admit(r *http.Request, needs Role) (Caller, *Denial) {
	if fromAnotherSite(r) {
		return Caller{}, &Denial{true, "requests from other web sites are refused"}
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	var caller Caller
	switch token := tokenOf(r); {
	case token != "":
		role, known := g.Tokens.roleOf(token)
		if !known {
			return Caller{}, &Denial{false, "the token is not one of this daemon's"}
		}
		caller = Caller{role, fmt.Sprintf("%s token at %s", role, host)}
	case r.TLS != nil && len(r.TLS.VerifiedChains) > 0:
		subject := r.TLS.VerifiedChains[0][0].Subject
		caller.Name = fmt.Sprintf("certificate %q at %s", subject.CommonName, host)
		for _, role := range Roles() {
			if slices.Contains(subject.OrganizationalUnit, string(role)) && !caller.Role.Includes(needs) {
				caller.Role = role
			}
		}
	case g.OpenReading && needs == Viewer && IsLoopback(r.Host): // another Host is a web page's name, rebound to us
		caller = Caller{Viewer, "anyone at " + host}
	default:
		return Caller{}, &Denial{false, fmt.Sprintf("this needs a token or a client certificate with the %s role", needs)}
	}
	if !caller.Role.Includes(needs) {
		return Caller{}, &Denial{true, fmt.Sprintf("this needs the %s role, which the %s does not have", needs, caller.Name)}
	}
	return caller, nil
}

// tokenOf takes a bearer token, or the password that a browser has asked its user for.
func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token)
}

func fromAnotherSite(r *http.Request) bool {
	if r.Header.Get("Origin") == "" || r.Header.Get("Sec-Fetch-Site") == "same-origin" { // a proxy may have changed Host
		return false
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err != nil || origin.Host != r.Host
}

// IsLoopback reports whether a host, with or without a port, is this machine's loopback.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
