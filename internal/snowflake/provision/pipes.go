package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bronzed/internal/snowflake"
	"bronzed/internal/sys/retry"
	"bronzed/warehouse"
)

// drainTimeout bounds the wait for a moment at which a pipe has nothing queued.
const drainTimeout = 30 * time.Minute

// renewal is a pipe on its way to being made anew.
type renewal struct {
	landing warehouse.Landing
	created string // tells the old pipe from one that another apply has made

	pausedAt     time.Time // it has loaded nothing since
	lastIngested string
}

// renewPipes gives pipes a new COPY statement. Snowflake can only drop such a
// pipe and make another, which has lost the queue, the grants, and the memory
// of files that keeps a second submission from being a second load.
func (a Applier) renewPipes(ctx context.Context, pipes []*renewal) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("change a pipe: %w; apply again to go on", err)
			err = errors.Join(err, a.resume(ctx, pipes))
		}
	}()

	for len(pipes) > 0 {
		for _, p := range pipes {
			if err := a.drainAndPause(ctx, p); err != nil {
				return err
			}
		}

		if err := a.waitForDaemons(ctx); err != nil {
			return err
		}

		for _, p := range slices.Clone(pipes) {
			done, err := a.renew(ctx, p)
			if err != nil {
				return err
			}
			if done {
				pipes = slices.DeleteFunc(pipes, func(other *renewal) bool { return other == p })
			}
		}
	}
	return nil
}

// waitForDaemons waits until any daemon that is about to submit a file has looked in the
// table since the old pipe's last load. It waits half as long again, for clocks that differ.
func (a Applier) waitForDaemons(ctx context.Context) error {
	wait := a.SubmitWithin * 3 / 2
	if a.DryRun {
		a.say("-- Wait %s.\n", wait)
		return nil
	}
	a.say("Waiting %s, so that no daemon submits a file that an old pipe has loaded.", wait)
	return retry.Sleep(ctx, wait)
}

// renew reports false if the pipe must be drained again, as someone let it run or replaced it during the wait.
func (a Applier) renew(ctx context.Context, p *renewal) (done bool, err error) {
	if a.DryRun {
		return true, a.recreate(ctx, p)
	}

	live, err := a.Session.Pipe(ctx, p.landing)
	if err != nil {
		return false, err
	}
	if live.Created != p.created {
		p.landing = p.landing.WithColumnsOf(live.Definition)
		p.created = live.Created
		return live.HasCopyOf(p.landing), nil
	}

	status, err := a.Session.PipeStatus(ctx, p.landing.Pipe)
	if err != nil {
		return false, err
	}
	if status.State == snowflake.PipeRunning || status.LastIngested != p.lastIngested {
		return false, nil
	}
	return true, a.recreate(ctx, p)
}

func (a Applier) recreate(ctx context.Context, p *renewal) error {
	l := p.landing
	step := warehouse.Step{
		About:      fmt.Sprintf("Make %s anew.", l.Pipe),
		Statements: append([]string{l.DropPipe()}, l.CreatePipe()...),
	}
	if l.AutoIngest() { // otherwise the daemons submit again what the old queue held
		step.Statements = append(step.Statements, l.RefreshSince(p.pausedAt))
	}

	// An interrupt must not leave the table with no pipe.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return a.run(ctx, step)
}

func (a Applier) drainAndPause(ctx context.Context, p *renewal) error {
	about := fmt.Sprintf("Pause %s once it has no file pending.", p.landing.Pipe)
	p.pausedAt = time.Now()
	if a.DryRun {
		a.say("-- %s For any MODIFIED_AFTER below, use the time of the pause.\n%s;\n",
			about, p.landing.SetPipePaused(true))
		return nil
	}
	a.say("%s", about)

	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	for {
		paused, err := a.stepTowardPause(ctx, p)
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("%s still has files pending after %s; stop the daemons that load through it",
				p.landing.Pipe, drainTimeout)
		}
		if err != nil {
			return err
		}
		if paused {
			return nil
		}
	}
}

// stepTowardPause reports true once the pipe is paused with nothing more that it can load.
func (a Applier) stepTowardPause(ctx context.Context, p *renewal) (paused bool, err error) {
	status, err := a.Session.PipeStatus(ctx, p.landing.Pipe)
	if err != nil {
		return false, err
	}

	switch status.State {
	case snowflake.PipeRunning:
		if status.PendingFiles > 0 {
			return false, retry.Sleep(ctx, a.Poll)
		}
		return false, a.setPaused(ctx, p, true)
	case snowflake.PipePaused:
		if status.PendingFiles > 0 { // a file slipped in just before the pause
			return false, a.setPaused(ctx, p, false)
		}
	default: // it has stalled, and cannot drain, but might run again by itself
		if err := a.setPaused(ctx, p, true); err != nil {
			return false, err
		}
	}

	now, err := a.Session.Now(ctx)
	if err != nil {
		return false, err
	}
	p.pausedAt = now.Add(time.Second) // a refresh takes whole seconds
	p.lastIngested = status.LastIngested
	return true, nil
}

func (a Applier) setPaused(ctx context.Context, p *renewal, paused bool) error {
	_, err := a.Session.Query(ctx, p.landing.SetPipePaused(paused))
	return err
}

// resume leaves no old pipe paused after a failure or an interrupt.
func (a Applier) resume(ctx context.Context, pipes []*renewal) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()

	var faults []error
	for _, p := range pipes {
		if err := a.setPaused(ctx, p, false); err != nil {
			faults = append(faults, fmt.Errorf("%s may be paused or missing until you apply again: %w",
				p.landing.Pipe, err))
		}
	}
	return errors.Join(faults...)
}
