package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bronzed/config"
	"bronzed/internal/models"
	"bronzed/internal/snowflake"
	"bronzed/internal/snowflake/provision"
	"bronzed/schemas"
	"bronzed/warehouse"
)

// OnlyModels stands for silver and gold, among the sources that a Plan is limited to.
const OnlyModels = "silver"

// Plan returns what to make in Snowflake: the given parts, or with none all.
func (s *Setup) Plan(only ...string) (provision.Plan, error) {
	plan, err := s.planParts(only)
	if err != nil {
		return provision.Plan{}, err
	}
	pack, err := s.Pack()
	if err != nil {
		return provision.Plan{}, err
	}
	plan.Environment, err = s.environmentToMake(plan.Sources)
	if err := wrongSettings(err, checkBuckets(plan.Environment), s.checkNames(plan, pack)); err != nil {
		return provision.Plan{}, err
	}

	plan.Views = models.Project{Pack: pack, Environment: plan.Environment, Catalog: plan.Sources}.CurrentViews()
	plan.ViewsByDBT = s.Settings.Snowflake.Models == "dbt"
	plan.MaxAge = s.Settings.Batch.MaxAge
	return plan, nil
}

// planParts returns a plan that has its sources and models, and no environment yet.
func (s *Setup) planParts(only []string) (provision.Plan, error) {
	pack, err := s.Pack()
	if err != nil {
		return provision.Plan{}, err
	}
	if err := s.requireParts(only, pack); err != nil {
		return provision.Plan{}, err
	}
	sources, err := s.chooseSources(only)
	if err != nil {
		return provision.Plan{}, settingsError{fmt.Errorf("--only: %w", err)}
	}
	plan := provision.Plan{Sources: sources}

	settings := s.Settings.Snowflake
	if pack == nil && settings.DataVault {
		return provision.Plan{}, settingsError{errors.New("snowflake.data_vault needs a pack, and packs is none")}
	}

	hasModels := pack != nil && settings.Models != "none"
	if settings.DataVault && !hasModels {
		err := errors.New("snowflake.data_vault needs silver, and snowflake.models is none")
		return provision.Plan{}, settingsError{err}
	}
	plan.WithoutModels = len(only) > 0 && !slices.Contains(only, OnlyModels)
	if hasModels && !plan.WithoutModels {
		if err := pack.CheckCatalog(s.Catalog); err != nil {
			err = fmt.Errorf("%w\nFor bronze alone, set snowflake.models to none", err)
			return provision.Plan{}, settingsError{err}
		}
	}
	if hasModels {
		plan.Models = &provision.Models{
			Pack:     pack,
			Catalog:  s.Catalog,
			Embedded: DefaultPack,
			Options: models.Options{
				DBT:        settings.Models == "dbt",
				Enterprise: settings.Edition == "enterprise",
			},
		}
	}
	return plan, nil
}

// requireParts fails for a bad contract only if one of the parts needs it.
func (s *Setup) requireParts(only []string, pack *models.Pack) error {
	if len(only) == 0 && len(s.Faults) > 0 {
		return fmt.Errorf("%w\nTo go on with other sources meanwhile, name them with --only",
			wrongSettings(s.Faults.Err()))
	}
	needed := only
	if slices.Contains(only, OnlyModels) && pack != nil {
		needed = slices.Concat(only, pack.Sources())
		if s.Settings.Snowflake.Edition == "enterprise" { // whose models mask the vault of every source
			needed = s.allNames()
		}
	}
	if err := s.RequireValid(needed...); err != nil {
		return err
	}
	return s.RequireContracts()
}

func (s *Setup) chooseSources(only []string) (schemas.Catalog, error) {
	if len(only) == 0 {
		return s.Catalog, nil
	}

	sources := schemas.Catalog{}
	for _, name := range only {
		if name == OnlyModels && s.Catalog[name] == nil {
			if len(s.packs) == 0 {
				return nil, ErrNoPack
			}
			continue
		}
		contract, err := s.Catalog.Source(name)
		if err != nil {
			return nil, err
		}
		sources[name] = contract
	}
	return sources, nil
}

// Apply completes an applier with the settings, and runs it as the administrator.
func (s *Setup) Apply(ctx context.Context, applier provision.Applier) error {
	applier.Poll = s.Settings.Loader.Poll
	applier.SubmitWithin = config.MaxSubmitWithin
	if s.Settings.Snowflake.IsStandIn() {
		applier.SubmitWithin = s.Settings.Loader.SubmitWithin
	}

	return s.AsAdmin(ctx, func(session *snowflake.Session) error {
		applier.Session = session
		return applier.Apply(ctx)
	})
}

// environmentToMake adds all that making the environment takes: its stages, and the daemon's user.
func (s *Setup) environmentToMake(sources schemas.Catalog) (warehouse.Environment, error) {
	hasVault := slices.ContainsFunc(slices.Collect(maps.Values(sources)), (*schemas.Contract).HasVault)
	env, err := s.environmentWithStores(hasVault)
	faults := []error{err}

	user := s.Settings.Snowflake.Identity
	env.User = user.User
	env.Operator = s.Settings.Admin.Identity.User
	if user.PrivateKey != nil {
		key, err := snowflake.ParseKey(user.PrivateKey, user.Passphrase)
		if err != nil {
			faults = append(faults, fmt.Errorf("snowflake.private_key: %w", err))
		} else {
			env.PublicKey = snowflake.PublicKey(key)
		}
	}
	return env, errors.Join(faults...)
}

// checkBuckets asks for the integrations that the environment's stages need.
func checkBuckets(env warehouse.Environment) error {
	storeFault := checkIntegrations("snowflake.", env.Store, env.AutoIngest)
	// The store's integration serves the vault too, so if both lack one, it is the only one to ask for.
	if needsIntegration(env.Store) && needsIntegration(env.Vault) {
		return storeFault
	}
	return errors.Join(storeFault, checkIntegrations("snowflake.vault_", env.Vault, env.AutoIngest))
}

func isInCloud(bucket warehouse.Bucket) bool {
	return bucket.URL != "" && !strings.HasPrefix(bucket.URL, "file://")
}

func needsIntegration(bucket warehouse.Bucket) bool {
	return isInCloud(bucket) && bucket.StorageIntegration == ""
}

// checkIntegrations asks for those that a stage on a bucket needs. Prefix starts the names of their settings.
func checkIntegrations(prefix string, bucket warehouse.Bucket, autoIngest bool) error {
	if needsIntegration(bucket) {
		return fmt.Errorf("%sstorage_integration: set it to the storage integration with which Snowflake reads %s",
			prefix, bucket.URL)
	}
	if !autoIngest || !isInCloud(bucket) {
		return nil
	}

	isS3 := strings.HasPrefix(bucket.URL, "s3")
	isARN := strings.HasPrefix(bucket.Notifications, "arn:")
	if isS3 && bucket.Notifications != "" && !isARN {
		return fmt.Errorf("%snotifications: on S3, set it to an SNS topic's ARN, or leave it empty", prefix)
	}
	if !isS3 && (bucket.Notifications == "" || isARN) {
		return fmt.Errorf("%snotifications: name the notification integration of %s", prefix, bucket.URL)
	}
	return nil
}
