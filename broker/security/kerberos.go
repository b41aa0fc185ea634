package security

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"

	"evenkeel/internal/text"
)

// kerberosMechanism logs in anew for each connection, and so picks up a renewed ticket or keytab.
func kerberosMechanism(settings text.Properties, login jaas) (sasl.Mechanism, error) {
	service := cmp.Or(settings["sasl.kerberos.service.name"], login.options["servicename"])
	if service == "" {
		return nil, errors.New("GSSAPI, the mechanism where sasl.mechanism is not set, needs sasl.kerberos.service.name")
	}
	if _, err := kerberosClient(settings, login.options); err != nil {
		return nil, err
	}
	return kerberos.Kerberos(func(context.Context) (kerberos.Auth, error) {
		session, err := kerberosClient(settings, login.options)
		return kerberos.Auth{Client: session, Service: service}, err
	}), nil
}

func kerberosClient(settings, options text.Properties) (*client.Client, error) {
	realms, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, fmt.Errorf("read the Kerberos configuration: %w", err)
	}
	if path := cmp.Or(options["keytab"], settings["sasl.kerberos.keytab"]); path != "" {
		keys, err := keytab.Load(path)
		if err != nil { // the library's own message can quote the keys
			return nil, fmt.Errorf("keytab %s is missing, unreadable or damaged", path)
		}
		user, realm, _ := strings.Cut(cmp.Or(options["principal"], settings["sasl.kerberos.principal"]), "@")
		return client.NewWithKeytab(user, cmp.Or(realm, realms.LibDefaults.DefaultRealm), keys, realms, client.DisablePAFXFAST(true)), nil
	}
	path := strings.TrimPrefix(cmp.Or(options["ticketcache"], os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())), "FILE:")
	tickets, err := readTickets(path)
	if err != nil {
		return nil, fmt.Errorf("no keytab is given, and the ticket cache (only a FILE one is supported) cannot be read: %w", err)
	}
	return client.NewFromCCache(tickets, realms, client.DisablePAFXFAST(true))
}

// readTickets outlasts a cache that is cut short, as it is while kinit writes it. The library panics on that.
func readTickets(path string) (tickets *credentials.CCache, err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%s is cut short or damaged", path)
		}
	}()
	return credentials.LoadCCache(path)
}
