package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bronzed/internal/sandbox/duckwarehouse"
)

func TestAFileOfRatesIsChecked(t *testing.T) {
	const header = "currency_code,valid_from,usd_rate\n"
	for _, tc := range []struct{ name, text, want string }{
		{"a spreadsheet's export passes", "\ufeffUSD_Rate,valid_from,currency_code\r\n1.1, 2026-01-01 ,chf\r\n", "<nil>"},
		{"an empty file has no header", "", "must start with"},
		{"columns have their names", "currency,from,rate\n", "must start with"},
		{"a rate is positive", header + "USD,1900-01-01,1\nJPY,1900-01-01,-1\n", "line 3: usd_rate"},
		{"a rate is there", header + "GBP,1900-01-01,\n", "usd_rate"},
		{"a rate is a number", header + "GBP,1900-01-01,NaN\n", "usd_rate"},
		{"a day is there", header + "EUR,,1.1\n", "valid_from"},
		{"a currency is there", header + ",1900-01-01,1.1\n", "currency_code"},
		{"a day has one rate", header + "EUR,1900-01-01,1.1\neur,1900-01-01,1.2\n", "EUR from 1900-01-01 has a rate already"},
		{"a decimal comma makes a cell too many", header + "EUR,1900-01-01,1,1\n", "line 2"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "rates.csv")
			if err := os.WriteFile(path, []byte(tc.text), 0o600); err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(duckwarehouse.CheckRates(path)); !strings.Contains(got, tc.want) {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}
