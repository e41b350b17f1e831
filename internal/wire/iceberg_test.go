package wire

import (
	"testing"

	"bronzed/test/harness/must"
)

func TestAStoreIsSpeltAsIcebergsReadersExpect(t *testing.T) {
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	t.Setenv("AZURE_STORAGE_DOMAIN", "")
	for location, want := range map[string]string{
		"/var/lib/bronzed/":                        "file:///var/lib/bronzed/",
		"s3://lake?region=eu-west-1":               "s3://lake/",
		"gs://lake/bronzed/":                       "gs://lake/bronzed/",
		"azblob://lake/bronzed?storage_account=me": "abfss://lake@me.dfs.core.windows.net/bronzed/",
		"azblob://lake":                            "",
	} {
		got, err := icebergRoot(location)
		must.Equal(t, location, got, want)
		must.Equal(t, "whether it fails", err != nil, want == "")
	}
}
