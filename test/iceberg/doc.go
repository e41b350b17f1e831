// Package iceberg has other implementations of Iceberg read what the built bronzed writes. See `make test-real`.
package iceberg
