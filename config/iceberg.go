package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"time"
)

// The values of iceberg.catalog that are no URL.
const (
	StoreCatalog = "store"
	GlueCatalog  = "glue"
)

// Iceberg is where the bronze tables are kept as Iceberg tables.
type Iceberg struct {
	Catalog   string // empty if off; StoreCatalog, GlueCatalog, or a REST catalog's URL
	Namespace string
	Grace     time.Duration
	REST      RESTCatalog
	Glue      struct{ Region, CatalogID string }
}

// RESTCatalog is what a REST catalog needs besides its URL.
type RESTCatalog struct {
	Warehouse    string
	Token        Secret
	ClientID     string
	ClientSecret Secret
	TokenURL     string
	Scope        string
}

// IsREST reports whether Catalog is a URL.
func (i Iceberg) IsREST() bool {
	return i.Catalog != "" && i.Catalog != StoreCatalog && i.Catalog != GlueCatalog
}

var icebergTable = []setting{
	define("iceberg.catalog", "", "`catalog` that gets an Iceberg table for each bronze table: store, glue or a URL",
		func(s *Settings) *string { return &s.Iceberg.Catalog }, icebergCatalog),
	define("iceberg.namespace", "bronze", "`namespace` of those tables in a REST catalog, or their database in Glue",
		func(s *Settings) *string { return &s.Iceberg.Namespace }, icebergNamespace),
	define("iceberg.grace", "1h", "`time` for which replaced files stay for the tables' readers",
		func(s *Settings) *time.Duration { return &s.Iceberg.Grace }, duration(time.Second, 7*24*time.Hour)),

	define("iceberg.rest.warehouse", "", "`name` of the warehouse, if the REST catalog has several",
		func(s *Settings) *string { return &s.Iceberg.REST.Warehouse }, anyText),
	fileOf("iceberg.rest.token"),
	secret("?", define("iceberg.rest.token", "", "bearer token for the REST catalog",
		func(s *Settings) *Secret { return &s.Iceberg.REST.Token }, anySecret)),
	define("iceberg.rest.client_id", "", "`id` of the OAuth client that gets tokens instead",
		func(s *Settings) *string { return &s.Iceberg.REST.ClientID }, anyText),
	fileOf("iceberg.rest.client_secret"),
	secret("?", define("iceberg.rest.client_secret", "", "that client's secret",
		func(s *Settings) *Secret { return &s.Iceberg.REST.ClientSecret }, anySecret)),
	define("iceberg.rest.token_url", "", "`address` of the OAuth token endpoint (default: the catalog's own)",
		func(s *Settings) *string { return &s.Iceberg.REST.TokenURL }, optional(plainURL)),
	define("iceberg.rest.scope", "catalog", "`scopes` to ask for, separated by spaces",
		func(s *Settings) *string { return &s.Iceberg.REST.Scope }, anyText),

	define("iceberg.glue.region", "", "`region` of Glue (default: that of the AWS SDK)",
		func(s *Settings) *string { return &s.Iceberg.Glue.Region }, anyText),
	define("iceberg.glue.catalog_id", "", "`id` of the Glue catalog (default: the account's own)",
		func(s *Settings) *string { return &s.Iceberg.Glue.CatalogID }, anyText),
}

func icebergCatalog(text string) (string, error) {
	if text == "" || text == StoreCatalog || text == GlueCatalog {
		return text, nil
	}
	if _, err := plainURL(text); err != nil {
		return "", fmt.Errorf("is not %s or %s, so it %w", StoreCatalog, GlueCatalog, err)
	}
	return text, nil
}

var legalNamespace = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)

func icebergNamespace(text string) (string, error) {
	if !legalNamespace.MatchString(text) {
		return "", fmt.Errorf("%q is not a name of letters, digits, '_' and '-', or several with dots between", text)
	}
	return text, nil
}

var glueDatabase = regexp.MustCompile(`^[a-z0-9_]+$`)

func (i Iceberg) check() []error {
	var faults []error
	if i.Catalog == GlueCatalog && !glueDatabase.MatchString(i.Namespace) {
		faults = append(faults, errors.New("iceberg.namespace: a Glue database has only a-z, digits and '_'"))
	}

	rest := i.REST
	if (rest.ClientID == "") != (rest.ClientSecret == nil) {
		faults = append(faults,
			errors.New("set both iceberg.rest.client_id and iceberg.rest.client_secret (or client_secret_file), "+
				"or neither"))
	}
	if rest.Token != nil && rest.ClientID != "" {
		faults = append(faults, errors.New("set either iceberg.rest.token or iceberg.rest.client_id, not both"))
	}
	hasCredentials := rest.Token != nil || rest.ClientID != ""
	if i.IsREST() && hasCredentials && (exposes(i.Catalog) || exposes(rest.TokenURL)) {
		faults = append(faults, errors.New("iceberg.catalog and iceberg.rest.token_url must start with https:// "+
			"unless they are on loopback, as credentials are sent there"))
	}
	return faults
}

// exposes reports whether the network could read a credential that is sent to an address, if there is one.
func exposes(address string) bool {
	u, err := url.Parse(address)
	return address != "" && err == nil && !isHTTPSOrLoopback(u)
}
