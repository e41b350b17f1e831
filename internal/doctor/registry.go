package doctor

import "context"

func (d *doctor) registryChecks() []check {
	if d.Daemon.Registry == nil {
		return nil
	}
	return []check{{"registry", func(ctx context.Context) Result {
		if err := d.Daemon.Registry.Check(ctx); err != nil {
			return failed(err, "Correct registry.url, its user or registry.tls, or open the way to the registry; see docs/registry.md.")
		}
		return ok("it answers for schemas by their id")
	}}}
}
