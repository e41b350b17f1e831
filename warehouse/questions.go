package warehouse

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"bronzed/schemas"
)

// Question is a named query over the models: a file of sql/questions.
type Question struct {
	Number     int
	Name       string
	About      string // its first line stands alone
	Parameters []Parameter
	file       sqlFile
}

// Parameter is a value that a question takes.
type Parameter struct {
	Name    string
	Type    string // text, count, number or date
	Default string // if empty, About says what the question does instead
	About   string
}

// Questions returns the questions in the order of their numbers.
func Questions() []Question { return slices.Clone(sqlLibrary.questions) }

// FindQuestion returns a question by its name or number, or an error that lists the choices.
func FindQuestion(name string) (Question, error) {
	var names []string
	for _, q := range sqlLibrary.questions {
		if name == q.Name || name == strconv.Itoa(q.Number) {
			return q, nil
		}
		names = append(names, q.Name)
	}
	return Question{}, fmt.Errorf("no question is named %q; choose one of %s", name, strings.Join(names, ", "))
}

// QuestionSQL returns a question's SELECT. A parameter that is not among the values has its default.
func (e Environment) QuestionSQL(q Question, values map[string]string, catalog schemas.Catalog, dialect Dialect) (string, error) {
	literals, err := q.literals(values, dialect)
	if err = cmp.Or(err, CheckCatalog(catalog)); err != nil {
		return "", err
	}
	return renderer{env: e, catalog: catalog, dialect: dialect}.render(q.file, q.file.body, literals)
}

// literals returns each parameter as SQL, under the name that the template uses.
func (q Question) literals(values map[string]string, dialect Dialect) (map[string]string, error) {
	var names []string
	literals := map[string]string{}
	for _, p := range q.Parameters {
		value, given := values[p.Name]
		if given && value == "" {
			return nil, fmt.Errorf("%s is empty: leave it out to get its default", p.Name)
		}
		literal, err := p.literal(cmp.Or(value, p.Default), dialect)
		if err != nil {
			return nil, fmt.Errorf("%s: %q %w", p.Name, value, err)
		}
		names, literals[strings.ReplaceAll(p.Name, "-", "_")] = append(names, p.Name), literal
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no parameter %q; it takes %s", q.Name, name, strings.Join(names, ", "))
		}
	}
	return literals, nil
}

var (
	countPattern  = regexp.MustCompile(`^[1-9]\d{0,8}$`)
	numberPattern = regexp.MustCompile(`^-?\d{1,9}(\.\d{1,9})?$`)
)

func (p Parameter) literal(value string, dialect Dialect) (string, error) {
	switch {
	case value == "":
		return "null", nil
	case p.Type == "text":
		if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return "", errors.New("is not printable text")
		}
		return dialect.literal(value), nil
	case p.Type == "date":
		if _, err := time.Parse(time.DateOnly, value); err != nil {
			return "", errors.New("is not a date such as 2026-03-04")
		}
		return "date " + dialect.literal(value), nil
	case p.Type == "count" && !countPattern.MatchString(value):
		return "", errors.New("is not a whole number from 1 to 999999999")
	case p.Type == "number" && !numberPattern.MatchString(value):
		return "", errors.New("is not a number such as 0.8")
	}
	return value, nil
}

var parameterPattern = regexp.MustCompile(`^([a-z-]+) (text|count|number|date) (?:(\S+) )?\| (.+)$`)

func parseQuestion(f sqlFile) (q Question, err error) {
	q = Question{Name: f.name, About: f.about, file: f}
	for _, line := range f.settings["parameter"] {
		match := parameterPattern.FindStringSubmatch(line)
		if match == nil {
			return q, fmt.Errorf("%q is not like: name type default | what it means", line)
		}
		q.Parameters = append(q.Parameters, Parameter{match[1], match[2], match[3], match[4]})
	}
	q.Number, err = strconv.Atoi(f.setting("number"))
	return q, err
}
