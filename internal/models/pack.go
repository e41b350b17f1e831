// Package models is the engine for silver and gold. It loads packs from any file system, and renders
// their SQL for Snowflake and DuckDB. It knows no domain, and runs no statement.
//
// docs/reference/packs.md describes a pack's files.
package models

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"bronzed/warehouse"
)

// Pack is the contracts and the SQL of one domain, or of several together. It does not change once it is loaded.
type Pack struct {
	parts []*part
	// manifest has what the parts declare together: task graphs, erasures, the graph, and the rates.
	manifest manifest

	files      []*sqlFile // all but those of macros
	macros     map[string]macro
	macroFiles map[string]string
	models     []*Definition // each after those that it reads
	checks     []*sqlFile
	quality    string // the model that has a row for every check, if any
	questions  []Question
	// These are by the file's name, without .sql.
	tasks      map[string]*sqlFile
	erasures   map[string]*sqlFile
	graphParts map[string]sqlFile

	// declaredReads are the sources that pack.yaml names in streams and work tables.
	declaredReads []read
	// secureObjects are the streams and work tables that may hold originals.
	secureObjects []string

	// owners has, for each kind of thing and name, where it is defined.
	owners map[[2]string]string
}

// part is one of the packs that make up a Pack.
type part struct {
	Folder
	manifest manifest
	traced   tracedFile
}

// identifier returns the pack's name as SQL can have it.
func (p *part) identifier() string { return strings.ReplaceAll(p.manifest.Name, "-", "_") }

// Load reads an embedded pack, which is at the root of a file system.
func Load(files fs.FS) (*Pack, error) { return Combine([]Folder{{Files: files}}, Site{}) }

// Site is where packs are used. It says which tables their SQL means by the names that it spells out.
type Site struct {
	SchemasDir  string
	Environment warehouse.Environment
}

// Combine reads some packs as one, in which the SQL of each can use the models and the macros of all.
func Combine(folders []Folder, site Site) (*Pack, error) {
	p := &Pack{
		macros:     map[string]macro{},
		macroFiles: map[string]string{},
		tasks:      map[string]*sqlFile{},
		erasures:   map[string]*sqlFile{},
		graphParts: map[string]sqlFile{},
		owners:     map[[2]string]string{},
	}
	if err := forEach(folders, p.addPart); err != nil {
		return nil, err
	}
	if err := p.addQualityModels(); err != nil {
		return nil, err
	}
	if err := p.numberQuestions(); err != nil {
		return nil, err
	}

	names, err := p.tableNames(site)
	if err != nil {
		return nil, err
	}
	if err := p.surveyFiles(names); err != nil {
		return nil, err
	}
	for _, file := range p.files {
		file.expanded = nil // a daemon that has checked a contract may keep its pack for life
	}
	for name, file := range p.filesIn("graph") {
		p.graphParts[name] = *file
	}
	if err := forEach(p.parts, p.checkManifest); err != nil {
		return nil, err
	}
	if err := p.checkForLeaks(); err != nil {
		return nil, err
	}
	return p, nil
}

// filesIn returns those in one folder of any pack, by name.
func (p *Pack) filesIn(folder string) map[string]*sqlFile {
	files := map[string]*sqlFile{}
	for _, f := range p.files {
		if f.folder() == folder {
			files[f.name] = f
		}
	}
	return files
}

// forEach reports the faults of all items.
func forEach[T any](items []T, do func(T) error) error {
	var faults []error
	for _, item := range items {
		faults = append(faults, do(item))
	}
	return errors.Join(faults...)
}

// Name returns the pack's name, or those of the packs that it combines.
func (p *Pack) Name() string { return strings.Join(p.Names(), ", ") }

// Names returns those of the packs that it combines.
func (p *Pack) Names() []string {
	var names []string
	for _, part := range p.parts {
		names = append(names, part.manifest.Name)
	}
	return names
}

// Folders returns those that it was read from.
func (p *Pack) Folders() Folders {
	var folders Folders
	for _, part := range p.parts {
		folders = append(folders, part.Folder)
	}
	return folders
}

// Sources returns the names of the sources that the SQL reads or pack.yaml declares, in order.
func (p *Pack) Sources() []string {
	var sources []string
	for _, part := range p.parts {
		sources = slices.AppendSeq(sources, maps.Keys(part.manifest.Sources))
	}
	for _, r := range p.sourceReads() {
		sources = append(sources, r.Name)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// Macros returns the files of macros as Jinja, by their paths in a dbt project.
func (p *Pack) Macros() map[string]string { return maps.Clone(p.macroFiles) }

// claim refuses a second thing of one kind and name, in the same pack or another.
func (p *Pack) claim(kind, name string, by *part, at place) error {
	key := [2]string{kind, strings.ToLower(name)}
	if owner, isTaken := p.owners[key]; isTaken {
		return at.errorf("there is another %s named %s, in %s; rename one", kind, name, owner)
	}
	p.owners[key] = fmt.Sprintf("%s of the pack %s", at, by.manifest.Name)
	return nil
}

func (p *Pack) addPart(folder Folder) error {
	declared, err := readManifest(folder)
	if err != nil {
		return err
	}
	added := &part{Folder: folder, manifest: declared}
	if err := p.claim("pack", declared.Name, added, added.placeOf("name")); err != nil {
		return err
	}
	added.traced, err = readTraced(folder)
	if err != nil {
		return err
	}
	p.parts = append(p.parts, added)

	var paths []string
	for _, name := range []string{"checks", "erasure", "graph", "macros", "models", "questions", "tasks"} {
		inFolder, err := folder.list(name)
		if err != nil {
			return err
		}
		paths = append(paths, inFolder...)
	}
	paths = slices.DeleteFunc(
		paths,
		func(filePath string) bool { return !strings.EqualFold(path.Ext(filePath), ".sql") },
	)

	return errors.Join(p.addDeclarations(added), forEach(paths, func(filePath string) error {
		text, err := folder.read(filePath)
		if err != nil {
			return err
		}
		if strings.HasPrefix(filePath, "macros/") {
			return p.addMacros(added, filePath, text)
		}
		return p.addFile(added, filePath, text)
	}))
}

// addDeclarations adds a part's manifest to the pack's.
func (p *Pack) addDeclarations(of *part) error {
	all := &p.manifest
	own := of.manifest
	if own.Rates != "" && all.Rates != "" {
		return of.placeOf("rates").errorf("rates: another pack names its rates too, and only one may")
	}
	all.Rates = cmp.Or(all.Rates, own.Rates)
	all.TaskGraphs = append(all.TaskGraphs, own.TaskGraphs...)
	all.Erasures = append(all.Erasures, own.Erasures...)
	all.Graph.Parts = append(all.Graph.Parts, own.Graph.Parts...)
	all.Graph.WhenEmpty = cmp.Or(all.Graph.WhenEmpty, own.Graph.WhenEmpty)

	var objects []string
	for _, g := range own.TaskGraphs {
		for _, s := range g.Streams {
			objects = append(objects, s.Name)
		}
		for _, t := range g.WorkTables {
			objects = append(objects, t.Name)
		}
	}
	return forEach(objects, func(name string) error {
		return p.claim("stream or work table", name, of, of.placeOf("task_graphs"))
	})
}

func (p *Pack) addMacros(of *part, filePath, text string) error {
	all, err := scan(place{path: of.show(filePath), line: 1}, text, Snowflake)
	if err != nil {
		return err
	}
	macros, err := parseMacros(all)
	if err != nil {
		return err
	}
	if !of.isEmbedded() { // two packs may give their files the same name
		filePath = path.Join("macros", of.manifest.Name, strings.TrimPrefix(filePath, "macros/"))
	}
	p.macroFiles[strings.TrimSuffix(filePath, path.Ext(filePath))+".sql"] = all.asJinja()

	return forEach(macros, func(m macro) error {
		if _, isFunction := functionNamed(m.name); isFunction {
			return m.at.errorf("%s is one of bronzed's own functions; rename the macro", m.name)
		}
		p.macros[m.name] = m
		return p.claim("macro", m.name, of, m.at)
	})
}

// fileKinds says what the files in each folder are.
var fileKinds = map[string]string{
	"checks":    "check",
	"erasure":   "erasure",
	"graph":     "part of the graph",
	"models":    "model",
	"questions": "question",
	"tasks":     "task",
}

func (p *Pack) addFile(of *part, filePath, text string) error {
	file, err := parseSQLFile(of, filePath, text)
	if err != nil {
		return err
	}
	if err := p.claim(fileKinds[file.folder()], file.name, of, file.whole()); err != nil {
		return err
	}
	p.files = append(p.files, file)

	switch file.folder() {
	case "tasks":
		p.tasks[file.name] = file
	case "erasure":
		p.erasures[file.name] = file
	case "checks":
		p.checks = append(p.checks, file)
	case "questions":
		q, err := parseQuestion(file)
		if err != nil {
			return err
		}
		p.questions = append(p.questions, q)
	case "models":
		return p.addModel(file)
	}
	return nil
}

func (p *Pack) addModel(file *sqlFile) error {
	m, err := parseModel(file)
	if err != nil {
		return err
	}
	if m.Kind == SeedKind {
		m.SeedCSV, err = file.part.read(file.seedPath())
		if err != nil {
			return err
		}
	}
	p.models = append(p.models, m)
	return nil
}

// orderModels puts each after those that it reads, and marks those that the tasks depend on.
func (p *Pack) orderModels() error {
	slices.SortFunc(p.models, func(a, b *Definition) int {
		// Pack by pack, so that one which is added leaves the order of the others' models alone.
		return cmp.Or(p.placeAmongParts(a.file.part)-p.placeAmongParts(b.file.part), strings.Compare(a.Name, b.Name))
	})
	for _, m := range p.models {
		for _, r := range m.file.reads {
			if r.Group == ModelGroup {
				input, _ := p.model(r.Name) // the survey has found it
				m.inputs = append(m.inputs, input)
			}
		}
	}

	var ordered []*Definition
	for _, m := range p.models {
		var err error
		ordered, err = appendAfterInputs(ordered, m, nil)
		if err != nil {
			return err
		}
	}
	p.models = ordered

	for _, m := range slices.Backward(p.models) {
		if m.Kind == TaskKind {
			m.InTaskGraph = true
		}
		if !m.InTaskGraph {
			continue
		}
		for _, input := range m.inputs {
			input.InTaskGraph = true
		}
	}
	return nil
}

// placeAmongParts is the last for the view of all packs' checks, which is in none.
func (p *Pack) placeAmongParts(of *part) int {
	if i := slices.Index(p.parts, of); i >= 0 {
		return i
	}
	return len(p.parts)
}

// appendAfterInputs appends a model after all that it reads. Readers are the models that wait for it.
func appendAfterInputs(ordered []*Definition, m *Definition, readers []*Definition) ([]*Definition, error) {
	if slices.Contains(ordered, m) {
		return ordered, nil
	}

	readers = append(readers, m)
	for _, input := range m.inputs {
		if slices.Contains(readers, input) {
			at := m.file.placeOfRead(Input{Group: ModelGroup, Name: input.Name})
			return nil, at.errorf("%s reads itself, by way of this use of %s", m.Name, input.Name)
		}
		var err error
		ordered, err = appendAfterInputs(ordered, input, readers)
		if err != nil {
			return nil, err
		}
	}
	return append(ordered, m), nil
}

func (p *Pack) model(name string) (*Definition, error) {
	for _, m := range p.models {
		if strings.EqualFold(m.Name, name) {
			return m, nil
		}
	}
	return nil, fmt.Errorf("no model is named %s", name)
}
