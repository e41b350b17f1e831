package wire

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"bronzed/config"
	"bronzed/internal/models"
	"bronzed/packs/studio"
	"bronzed/schemas"
)

// ErrNoPack is the fault of a command that works on a pack's SQL, when the settings choose no pack.
var ErrNoPack error = settingsError{
	errors.New("this needs a pack's models, and the setting packs is none; set it to studio, or to your own folder"),
}

var errNoContract = errors.New("no contract was found, as no pack has one; " +
	"set schemas.dir to the folder of your contracts")

// DefaultPack is for what comes before the settings, such as help, or needs none.
func DefaultPack() *models.Pack { return studio.Pack() }

// choosePacks finds the packs' folders. It reads no SQL, which landing does not need.
func (s *Setup) choosePacks() error {
	for _, name := range s.Settings.Packs {
		folder, err := findPack(name)
		if err != nil {
			return fmt.Errorf("packs: %w", err)
		}
		s.packs = append(s.packs, folder)
	}
	s.loadPacksOnce = sync.OnceValues(s.loadPacks)
	return nil
}

func findPack(name string) (models.Folder, error) {
	if name == studio.Name {
		return studio.Folder(), nil
	}
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return models.Folder{}, fmt.Errorf("%q is not %s, none, or a folder", name, studio.Name)
	}
	folder := models.FolderAt(name)
	if !folder.IsPack() {
		return models.Folder{}, fmt.Errorf("the folder %s has no pack.yaml", name)
	}
	return folder, nil
}

// Pack returns the chosen packs as one, or nil if packs is none. The first call reads their SQL.
func (s *Setup) Pack() (*models.Pack, error) { return s.loadPacksOnce() }

func (s *Setup) loadPacks() (*models.Pack, error) {
	if len(s.packs) == 0 {
		return nil, nil //nolint:nilnil // packs is none
	}
	if slices.Equal(s.packs, models.Folders{studio.Folder()}) {
		return studio.Pack(), nil // which a process loads only once
	}
	pack, err := models.Combine(s.packs, models.Site{SchemasDir: s.Settings.Schemas.Dir, Environment: s.Environment()})
	return pack, wrongSettings(err)
}

// LeftOutPacks returns those that are embedded, but not part of a chosen one, which may be nil.
// An account may still have their models.
func LeftOutPacks(chosen *models.Pack) []*models.Pack {
	if chosen != nil && slices.Contains(chosen.Names(), studio.Name) {
		return nil
	}
	return []*models.Pack{studio.Pack()}
}

// ProjectWith is PackProject for tracing the pack in a folder, whose name it returns. That takes
// the place of a chosen pack of the same name.
func (s *Setup) ProjectWith(dir string) (project models.Project, name string, err error) {
	added := models.FolderAt(dir)
	name, err = added.Name()
	if err != nil {
		return models.Project{}, "", err
	}

	with := *s
	with.packs = nil
	for _, folder := range s.packs {
		otherName, err := folder.Name()
		if err != nil {
			return models.Project{}, "", err
		}
		if otherName != name {
			with.packs = append(with.packs, folder)
		}
	}
	with.packs = append(with.packs, added)
	with.loadPacksOnce = sync.OnceValues(with.loadPacks)
	if err := with.loadContracts(); err != nil {
		return models.Project{}, "", err
	}
	project, err = with.PackProject()
	return project, name, err
}

// Catalog returns the contracts of the chosen packs, added to or replaced by those in schemas.dir.
func Catalog(settings *config.Settings) (schemas.Catalog, schemas.Faults, error) {
	s := &Setup{Settings: settings}
	if err := s.choosePacks(); err != nil {
		return nil, nil, err
	}
	return s.readContracts()
}

func (s *Setup) readContracts() (schemas.Catalog, schemas.Faults, error) {
	if len(s.packs) == 0 {
		return schemas.Load(nil, s.Settings.Schemas.Dir)
	}
	return s.packs.LoadContracts(s.Settings.Schemas.Dir)
}

// contractDirs returns the folders on disk that have contracts. That whose contracts replace the others' is first.
func (s *Setup) contractDirs() []string {
	var dirs []string
	if s.Settings.Schemas.Dir != "" {
		dirs = append(dirs, s.Settings.Schemas.Dir)
	}
	return append(dirs, s.packs.ContractDirs()...)
}

// ContractFiles describes the contracts' files on disk. Of two for one source, that which is in use is first.
func (s *Setup) ContractFiles() ([]schemas.File, error) {
	var all []schemas.File
	for _, dir := range s.contractDirs() {
		files, err := schemas.Files(dir)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

// ProjectOrBronze returns the contracts and the packs in the environment that the settings choose.
// Its Pack is nil if packs is none.
func (s *Setup) ProjectOrBronze() (models.Project, error) {
	pack, err := s.Pack()
	return models.Project{Pack: pack, Environment: s.Environment(), Catalog: s.Catalog}, err
}

// Project is ProjectOrBronze for a command that needs a pack. It fails with ErrNoPack if there is none.
func (s *Setup) Project() (models.Project, error) {
	if len(s.packs) == 0 {
		return models.Project{}, ErrNoPack
	}
	return s.ProjectOrBronze()
}

// PackProject is Project for a command that renders the models, which takes the contracts of the pack's sources.
func (s *Setup) PackProject() (models.Project, error) {
	project, err := s.Project()
	if err != nil {
		return models.Project{}, err
	}
	return project, s.RequireValid(project.Pack.Sources()...)
}

// RequireContracts fails if there is no valid one. It is for the commands that work on every source.
func (s *Setup) RequireContracts() error {
	if len(s.Catalog) > 0 {
		return nil
	}
	return wrongSettings(cmp.Or(s.Faults.Err(), errNoContract))
}

// LeaveOutBadContracts is RequireContracts for a command that only reads, and goes on with the valid ones.
func (s *Setup) LeaveOutBadContracts() error {
	if err := s.RequireContracts(); err != nil {
		return err
	}
	for _, source := range slices.Sorted(maps.Keys(s.Faults)) {
		s.Log.Warn("a source is left out, as its contract is bad", "source", source, "error", s.Faults[source])
	}
	return nil
}

// RequireValid fails if any of some sources has a bad contract.
func (s *Setup) RequireValid(sources ...string) error {
	faults := maps.Clone(s.Faults)
	maps.DeleteFunc(faults, func(name string, _ error) bool { return !slices.Contains(sources, name) })
	return wrongSettings(faults.Err())
}
