package duckwarehouse

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"bronzed/internal/sandbox/duck"
)

// CheckRates returns the first fault in a file for Warehouse.RatesFile. Most would
// fail no query, and only make its dollars wrong.
func CheckRates(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	header, err := reader.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", path, err)
	}
	column := func(name string) int {
		return slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(strings.Trim(cell, "\ufeff "), name) })
	}
	code, day, rate := column("currency_code"), column("valid_from"), column("usd_rate")
	if min(code, day, rate) < 0 {
		return fmt.Errorf("%s must start with the line currency_code,valid_from,usd_rate", path)
	}
	for seen := map[string]bool{}; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := checkRate(strings.TrimSpace(cells[code]), strings.TrimSpace(cells[day]), strings.TrimSpace(cells[rate]), seen); err != nil {
			line, _ := reader.FieldPos(0)
			return fmt.Errorf("%s, line %d: %w", path, line, err)
		}
	}
}

func checkRate(code, day, rate string, seen map[string]bool) error {
	_, dayErr := time.Parse(time.DateOnly, day)
	dollars, _ := strconv.ParseFloat(rate, 64)
	fits := dollars >= 1e-9 && dollars < 1e9 // DECIMAL(18, 9)
	key := strings.ToUpper(code) + " from " + day
	switch {
	case code == "":
		return errors.New("currency_code is empty")
	case dayErr != nil:
		return fmt.Errorf("valid_from %q is not a date such as 2026-03-04", day)
	case !fits:
		return fmt.Errorf("usd_rate %q is not a number from 0.000000001 to 999999999", rate)
	case seen[key]:
		return fmt.Errorf("%s has a rate already", key)
	}
	seen[key] = true
	return nil
}

func selectRates(path string) string {
	return `
		SELECT upper(trim(currency_code)) AS currency_code, valid_from::DATE AS valid_from, usd_rate::DECIMAL(18, 9) AS usd_rate
		FROM read_csv(` + duck.PathLiteral(path) + `, header = true, all_varchar = true, hive_partitioning = false)`
}
