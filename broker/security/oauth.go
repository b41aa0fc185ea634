package security

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"evenkeel/internal/text"
)

const (
	tokenTimeout = 8 * time.Second
	// tokenMargin is how long before its end a token is replaced.
	tokenMargin   = time.Minute
	assertionLife = 5 * time.Minute
)

// tokenFunc fetches a token.
type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

func oauthMechanism(settings text.Properties, login jaas) (sasl.Mechanism, error) {
	fetch, err := tokenSource(settings, login.options)
	if err != nil {
		return nil, err
	}
	tokens := oauth2.ReuseTokenSourceWithExpiry(nil, fetch, tokenMargin)
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := tokens.Token()
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its body may repeat the secret
			return oauth.Auth{}, fmt.Errorf("the OAuth token endpoint answered %s %s", refusal.Response.Status, refusal.ErrorCode)
		} else if err != nil {
			return oauth.Auth{}, fmt.Errorf("OAuth token: %w", err)
		}
		return oauth.Auth{Token: token.AccessToken, Extensions: login.extensions}, nil
	}), nil
}

func tokenSource(settings, options text.Properties) (tokenFunc, error) {
	handler := settings.First("sasl.login.callback.handler.class", "sasl.client.callback.handler.class")
	switch class := strings.TrimPrefix(path.Ext(handler), "."); class {
	case "IAMOAuthBearerLoginCallbackHandler":
		return iamTokens(options)
	case "", "OAuthBearerLoginCallbackHandler", "JaasClientOauthLoginCallbackHandler":
	default:
		return nil, fmt.Errorf("the callback handler %s is not supported", handler)
	}
	for _, key := range []string{"oauth.refresh.token", "oauth.password.grant.username", "oauth.access.token"} {
		if options[key] != "" {
			return nil, fmt.Errorf("the JAAS option %s is not supported; use a client secret, an assertion or a token file", key)
		}
	}
	endpoint := cmp.Or(settings["sasl.oauthbearer.token.endpoint.url"], options["oauth.token.endpoint.uri"])
	location, err := url.Parse(endpoint)
	switch file := options["oauth.access.token.location"]; {
	case file != "":
		return fileTokens(file), nil
	case err == nil && location.Scheme == "file":
		return fileTokens(location.Path), nil
	case err == nil && (location.Scheme == "http" || location.Scheme == "https"):
		return endpointTokens(endpoint, settings, options)
	}
	return nil, errors.New("OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url to be an http, https or file URL")
}

// fileTokens reads a token that something else keeps fresh.
func fileTokens(path string) tokenFunc {
	return func() (*oauth2.Token, error) {
		token, err := os.ReadFile(path)
		return &oauth2.Token{AccessToken: strings.TrimSpace(string(token)), Expiry: time.Now()}, err
	}
}

// endpointTokens uses the client credentials grant, with a secret or a signed assertion.
func endpointTokens(endpoint string, settings, options text.Properties) (tokenFunc, error) {
	grant := clientcredentials.Config{
		TokenURL:     endpoint,
		ClientID:     cmp.Or(settings.First("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"), options.First("clientid", "oauth.client.id")),
		ClientSecret: cmp.Or(settings.First("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"), options.First("clientsecret", "oauth.client.secret")),
		Scopes:       strings.Fields(cmp.Or(settings["sasl.oauthbearer.scope"], options.First("scope", "oauth.scope"))),
	}
	asserts := settings.First("sasl.oauthbearer.assertion.private.key.file", "sasl.oauthbearer.assertion.file") != ""
	if asserts {
		if _, err := assertion(settings); err != nil {
			return nil, err
		}
	} else if grant.ClientID == "" || grant.ClientSecret == "" {
		return nil, errors.New("OAUTHBEARER needs a client id and secret, or sasl.oauthbearer.assertion.private.key.file")
	}
	trust := text.Properties{} // the endpoint's TLS settings are JAAS options, under Kafka's names or Strimzi's
	for key, value := range options {
		trust[strings.TrimPrefix(key, "oauth.")] = value
	}
	client := &http.Client{Timeout: tokenTimeout, Transport: &http.Transport{DialTLSContext: tlsDialer(trust), DisableKeepAlives: true}}
	return func() (*oauth2.Token, error) {
		request := grant
		request.EndpointParams = url.Values{}
		if audience := options["oauth.audience"]; audience != "" {
			request.EndpointParams.Set("audience", audience)
		}
		if asserts {
			if err := addAssertion(&request, settings); err != nil {
				return nil, err
			}
		}
		token, err := request.Token(context.WithValue(context.Background(), oauth2.HTTPClient, client))
		if err == nil && token.Expiry.IsZero() {
			token.Expiry = time.Now() // of unknown life, so never used twice
		}
		return token, err
	}, nil
}

func addAssertion(request *clientcredentials.Config, settings text.Properties) error {
	signed, err := assertion(settings)
	request.AuthStyle, request.ClientSecret = oauth2.AuthStyleInParams, ""
	if strings.HasSuffix(settings["sasl.oauthbearer.jwt.retriever.class"], "JwtBearerJwtRetriever") {
		request.EndpointParams.Set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
		request.EndpointParams.Set("assertion", signed)
	} else {
		request.EndpointParams.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		request.EndpointParams.Set("client_assertion", signed)
	}
	return err
}

func assertion(settings text.Properties) (string, error) {
	const prefix = "sasl.oauthbearer.assertion."
	if settings[prefix+"template.file"] != "" {
		return "", errors.New(prefix + "template.file is not supported")
	}
	data, err := os.ReadFile(settings.First(prefix+"file", prefix+"private.key.file"))
	if err != nil {
		return "", fmt.Errorf("OAuth assertion: %w", err)
	}
	if settings[prefix+"file"] != "" {
		return strings.TrimSpace(string(data)), nil
	}
	store, err := openPEM(data, settings[prefix+"private.key.passphrase"], true)
	if err != nil {
		return "", fmt.Errorf("OAuth assertion: %w", err)
	}
	now, key := time.Now(), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: store.key})
	claims := jwt.RegisteredClaims{
		Issuer: settings[prefix+"claim.iss"], Subject: settings[prefix+"claim.sub"], Audience: strings.Fields(settings[prefix+"claim.aud"]),
		ID: rand.Text(), IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(assertionLife)),
	}
	if rsa, err := jwt.ParseRSAPrivateKeyFromPEM(key); err == nil {
		return jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(rsa)
	}
	if ec, err := jwt.ParseECPrivateKeyFromPEM(key); err == nil {
		return jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(ec)
	}
	return "", errors.New(prefix + "private.key.file holds no RSA or EC key in PEM form")
}
