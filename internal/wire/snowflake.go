package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"bronzed/internal/lake/ship"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/loader"
	"bronzed/warehouse"
)

// Loads reports whether the daemon loads into Snowflake.
func (s *Setup) Loads() bool { return s.Settings.Loader.Kind != ship.None{}.Kind() }

// destination returns the daemon's log-in, and the tables of its source.
func (s *Setup) destination() (snowflake.Login, []warehouse.Landing, error) {
	login, loginFault := s.login(s.Settings.Snowflake.Identity, "snowflake")
	env, environmentFault := s.sourceEnvironment()
	return login, env.Landings(s.Contract), wrongSettings(loginFault, environmentFault)
}

// environmentWithStores adds to Environment how Snowflake reaches the main store, and perhaps the vault.
func (s *Setup) environmentWithStores(withVault bool) (warehouse.Environment, error) {
	settings := s.Settings.Snowflake
	env := s.Environment()
	env.AutoIngest = s.Settings.Loader.Kind == loader.KindAutoIngest

	var faults []error
	var err error
	env.Store, err = s.bucket(s.Settings.Store.URL, settings.StorageIntegration, settings.Notifications)
	if err != nil {
		faults = append(faults, fmt.Errorf("store.url: %w", err))
	}

	if withVault {
		integration := cmp.Or(settings.VaultStorageIntegration, settings.StorageIntegration)
		env.Vault, err = s.bucket(s.Settings.Vault.URL, integration, settings.VaultNotifications)
		if err != nil {
			faults = append(faults, fmt.Errorf("vault.url: %w. Only a contract with `pii: none` needs no vault", err))
		}
	}
	return env, errors.Join(faults...)
}

// bucket says how Snowflake reaches a store. It is the zero value if the store's files are uploaded.
func (s *Setup) bucket(location, integration, notifications string) (bucket warehouse.Bucket, err error) {
	kind := s.Settings.Loader.Kind
	isFolder := !strings.Contains(location, "://")
	if kind == loader.KindPut {
		if !isFolder {
			return bucket, errors.New("the put loader uploads from a folder; for a bucket, use snowpipe or auto_ingest")
		}
		absolute, _ := filepath.Abs(location)
		return bucket, snowflake.CheckUploadable(absolute)
	}
	if isFolder && !s.Loads() {
		return bucket, nil
	}
	if isFolder && !s.Settings.Snowflake.IsStandIn() {
		//nolint:staticcheck // the message starts with a name
		return bucket, fmt.Errorf("Snowflake cannot read the folder %s; use a bucket, or the put loader", location)
	}

	bucket.StorageIntegration = integration
	if kind == loader.KindAutoIngest {
		bucket.Notifications = notifications
	}
	bucket.URL, err = StageURL(location)
	if strings.HasPrefix(bucket.URL, "s3compat://") && !s.Settings.Snowflake.IsStandIn() {
		return bucket, errors.New("bronzed creates no stage on an S3-compatible store, " +
			"as that would put the store's keys in SQL; use a folder, and set loader.kind to put")
	}
	return bucket, err
}

// StageURL returns a store's location as Snowflake spells it, ending in a slash.
func StageURL(location string) (string, error) {
	if !strings.Contains(location, "://") {
		absolute, err := filepath.Abs(location)
		return "file://" + absolute + "/", err
	}
	u, err := url.Parse(location)
	if err != nil {
		return "", err
	}
	folder := path.Join(u.Host, u.Path) + "/"
	switch u.Scheme {
	case "gs":
		return "gcs://" + folder, nil
	case "azblob":
		account, domain := azureAccount(u.Query())
		if account == "" {
			return "", errors.New("a stage needs the storage account's name; add ?storage_account=NAME to the URL")
		}
		return "azure://" + account + "." + domain + "/" + folder, nil
	case "s3":
		return s3Scheme(u.Query()) + "://" + folder, nil
	}
	return "", fmt.Errorf("a stage cannot be made on %s://", u.Scheme)
}

// azureAccount returns the storage account of a store's URL, which is "" if none is given, and the account's domain.
func azureAccount(options url.Values) (account, domain string) {
	account = cmp.Or(options.Get("storage_account"), os.Getenv("AZURE_STORAGE_ACCOUNT"))
	domain = cmp.Or(options.Get("domain"), os.Getenv("AZURE_STORAGE_DOMAIN"), "blob.core.windows.net")
	return account, domain
}

var amazonEndpoint = regexp.MustCompile(`^(\w+://)?[\w.-]+\.amazonaws\.com(\.cn)?(:\d+)?/?$`)

// s3Scheme tells apart the places that can each have a bucket of one name.
func s3Scheme(options url.Values) string {
	endpoint := options.Get("endpoint")
	region := cmp.Or(options.Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	switch {
	case endpoint != "" && !amazonEndpoint.MatchString(endpoint):
		return "s3compat"
	case strings.HasPrefix(region, "us-gov-"):
		return "s3gov"
	case strings.HasPrefix(region, "cn-"):
		return "s3china"
	}
	return "s3"
}
