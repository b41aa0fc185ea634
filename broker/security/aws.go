package security

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/twmb/franz-go/pkg/sasl"
	iam "github.com/twmb/franz-go/pkg/sasl/aws"
	"golang.org/x/oauth2"

	"evenkeel/internal/text"
)

func iamMechanism(login jaas) (sasl.Mechanism, error) {
	account, err := awsAccount(login.options)
	if err != nil {
		return nil, err
	}
	return iam.ManagedStreamingIAM(func(ctx context.Context) (iam.Auth, error) {
		keys, err := account.Credentials.Retrieve(ctx)
		if err != nil {
			return iam.Auth{}, fmt.Errorf("AWS credentials: %w", err)
		}
		return iam.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken}, nil
	}), nil
}

// iamTokens is MSK's IAM over OAUTHBEARER.
func iamTokens(options text.Properties) (tokenFunc, error) {
	account, err := awsAccount(options)
	if err != nil {
		return nil, err
	}
	if account.Region == "" {
		return nil, errors.New("MSK IAM over OAUTHBEARER needs the cluster's region: set AWS_REGION")
	}
	return func() (*oauth2.Token, error) {
		ctx, cancel := context.WithTimeout(context.Background(), tokenTimeout)
		defer cancel()
		token, expiry, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, account.Region, account.Credentials)
		return &oauth2.Token{AccessToken: token, Expiry: time.UnixMilli(expiry)}, err
	}, nil
}

// awsAccount finds credentials as every AWS client does, under the profile or role that the JAAS options name.
func awsAccount(options text.Properties) (aws.Config, error) {
	if options["awsroleaccesskeyid"] != "" {
		return aws.Config{}, errors.New("the JAAS option awsRoleAccessKeyId is not supported; put the keys in an AWS profile")
	}
	account, err := config.LoadDefaultConfig(context.Background(), config.WithSharedConfigProfile(options["awsprofilename"]))
	if err != nil {
		return account, fmt.Errorf("AWS configuration: %w", err)
	}
	if role := options["awsrolearn"]; role != "" {
		client := sts.NewFromConfig(account, func(o *sts.Options) {
			if region := options["awsstsregion"]; region != "" {
				o.Region = region
			}
		})
		account.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = options["awsrolesessionname"]
			if id := options["awsroleexternalid"]; id != "" {
				o.ExternalID = &id
			}
		}))
	}
	return account, nil
}
