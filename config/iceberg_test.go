package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheSettingsOfIcebergAndCompaction(t *testing.T) {
	for file, fault := range map[string]string{
		"iceberg: {catalog: store}":                                           "",
		"iceberg: {catalog: glue, namespace: lake_bronze}":                    "",
		"iceberg: {catalog: 'http://catalog:8181', namespace: lake.bronze}":   "",
		"iceberg: {catalog: 'https://catalog/api', rest: {token: hunter2}}":   "",
		"iceberg: {catalog: 'http://127.0.0.1:8181', rest: {token: hunter2}}": "",
		"compaction: {every: 0}":                                              "",
		"compaction: {every: 1s}":                                             "",

		"iceberg: {catalog: hive}":                                                "is not store or glue",
		"iceberg: {catalog: 'https://me:hunter2@catalog'}":                        "no user, password or query",
		"iceberg: {catalog: glue, namespace: lake.bronze}":                        "a Glue database",
		"iceberg: {namespace: a/b}":                                               "is not a name",
		"iceberg: {grace: 0s}":                                                    "is not a time from 1s",
		"iceberg: {catalog: 'http://catalog:8181', rest: {token: hunter2}}":       "must start with https://",
		"iceberg: {rest: {client_secret: hunter2}}":                               "set both",
		"iceberg: {rest: {token: hunter2, client_id: a, client_secret: hunter2}}": "not both",
		"compaction: {every: 10ms}":                                               "is not a time from 1s",
	} {
		s, err := load(t, file, nil)
		if (err == nil) != (fault == "") || !strings.Contains(fmt.Sprint(err), fault) {
			t.Errorf("%s: got %v, want %q", file, err, fault)
		}
		if shown := fmt.Sprintf("%v %+v", err, s); strings.Contains(shown, "hunter2") {
			t.Errorf("%s: the secret shows in %s", file, shown)
		}
	}
}
