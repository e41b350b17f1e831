package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The contenders.
const (
	reference  = "reference"
	bronzed    = "bronzed"
	baseline   = "baseline"
	rust       = "rust"
	pyarrow    = "pyarrow"
	flink      = "flink"
	flinkStart = "flink, start-up alone"
	bento      = "bento"
)

var (
	peers          = []string{rust, pyarrow, flink, bento}
	contenderNames = append([]string{reference, bronzed}, peers...)
)

const (
	daemonPath = "bin/bronzed"
	peerFolder = "test/bench/peers/"
	rustTarget = ".cache/rust"
	batchBytes = 4 << 20 // of messages, for the peers that work in batches
)

type contender struct {
	name string
	// command returns the command line that does a job, and writes under dir.
	command func(j job, dir string) []string
	// writesNothing excuses it from the count of rows.
	writesNothing bool
}

// prepare installs the chosen contenders, and returns them in their order of running.
func (b *bench) prepare(ctx context.Context) ([]contender, error) {
	var all []contender
	chosen := func(name string) bool { return slices.Contains(b.contenders, name) }

	if chosen(reference) {
		all = append(all, contender{name: reference, command: referenceCommand, writesNothing: true})
	}
	if chosen(bronzed) {
		all = append(all, contender{name: bronzed, command: b.daemon(daemonPath)})
	}
	if b.baseline != "" {
		if _, err := exec.LookPath(b.baseline); err != nil {
			return nil, fmt.Errorf("-baseline: %w", err)
		}
		all = append(all, contender{name: baseline, command: b.daemon(b.baseline)})
	}

	if chosen(rust) {
		if _, err := exec.LookPath("cargo"); err != nil {
			log.Print("Rust is skipped: there is no cargo on PATH")
		} else {
			if err := compileRust(ctx); err != nil {
				return nil, err
			}
			all = append(all, contender{name: rust, command: rustCommand})
		}
	}

	if chosen(pyarrow) {
		python, err := tool(ctx, "consumer")
		if err != nil {
			return nil, err
		}
		command := func(j job, _ string) []string { return []string{python, peerFolder + "consumer.py", j.recipe} }
		all = append(all, contender{name: pyarrow, command: command})
	}

	if chosen(flink) {
		java, err := b.compileFlink(ctx)
		if err != nil {
			return nil, err
		}
		whole := func(j job, _ string) []string { return slices.Concat(java, []string{j.recipe}) }
		startUp := func(j job, _ string) []string { return slices.Concat(java, []string{j.recipe, "empty"}) }
		all = append(all,
			contender{name: flink, command: whole},
			contender{name: flinkStart, command: startUp, writesNothing: true})
	}

	if chosen(bento) {
		if _, err := exec.LookPath("bento"); err != nil {
			log.Print("Bento is skipped: there is no bento on PATH")
		} else {
			all = append(all, contender{name: bento, command: bentoCommand})
		}
	}
	return all, nil
}

func referenceCommand(j job, _ string) []string {
	return []string{os.Args[0], "-reference", j.backlog.sent.Topic, "-events", strconv.Itoa(j.backlog.options.Count)}
}

func rustCommand(j job, _ string) []string {
	return []string{rustTarget + "/release/consumer", j.recipe}
}

func bentoCommand(j job, _ string) []string {
	recipe := peerFolder + "bento-" + j.recipe + ".yaml"
	return []string{"env", "GOGC=400", "bento", "-c", peerFolder + "bento.yaml", "-r", recipe}
}

func (b *bench) daemon(program string) func(job, string) []string {
	return func(j job, dir string) []string {
		topic := j.backlog.sent.Topic
		command := []string{
			program, "run", "--until-caught-up",
			"--http.listen", "off",
			"--kafka.brokers", b.broker,
			"--kafka.topic", topic,
			// A group of its own keeps a run from the offsets of the one before.
			"--kafka.group", topic + "-" + filepath.Base(dir),
		}
		return append(command, b.locationFlags(j, dir)...)
	}
}

// writeContract makes the folder of contracts for a job. It holds the job's own and no other, since a baseline
// refuses to start beside a contract that is newer than itself.
func (b *bench) writeContract(j job) error {
	if err := os.MkdirAll(b.contracts(j), 0o755); err != nil {
		return err
	}
	folder := "test/bench/contracts"
	if j.contract() == j.backlog.options.Source {
		folder = "packs/studio/contracts"
	}
	file := j.contract() + ".yaml"
	text, err := os.ReadFile(filepath.Join(folder, file))
	if err != nil {
		return err
	}

	if j.contract() == fanSource {
		// The wide events have keys that the studio does not declare, and that no peer would move to a vault.
		const declared = "extra: ["
		text = bytes.Replace(text, []byte(declared), []byte(declared+"comment, context, impressions, playback, "), 1)
	}
	return os.WriteFile(filepath.Join(b.contracts(j), file), text, 0o644)
}

func (b *bench) contracts(j job) string { return filepath.Join(b.scratch, "contracts", j.contract()) }

// locationFlags tell bronzed where things are. Every other setting has its default.
func (b *bench) locationFlags(j job, dir string) []string {
	flags := []string{
		"--source", j.contract(),
		"--schemas.dir", b.contracts(j),
		"--store.url", filepath.Join(dir, "store"),
		"--vault.url", filepath.Join(dir, "vault"),
		"--spool.dir", filepath.Join(dir, "spool"),
	}
	if j.name == fromAvro {
		flags = append(flags, "--registry.url", b.registry)
	}
	return flags
}

// environment is all that a contender gets, so that the caller's settings change nothing.
func (b *bench) environment(j job, dir string) []string {
	sent := j.backlog.sent
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"BRONZED_TEST_KAFKA=" + b.broker,
		fmt.Sprintf("BRONZED_VAULT_KEY=%x", b.key),
		"BENCH_BROKER=" + b.broker,
		"BENCH_TOPIC=" + sent.Topic,
		"BENCH_OUT=" + dir,
		fmt.Sprintf("BENCH_KEY=%x", b.key),
		fmt.Sprint("BENCH_PARTITIONS=", b.partitions),
		fmt.Sprint("BENCH_MESSAGES=", sent.Messages),
		fmt.Sprint("BENCH_BATCH=", batchBytes*sent.Messages/sent.Bytes),
	}
}

// compileRust shows cargo's progress, since the first build takes minutes.
func compileRust(ctx context.Context) error {
	cargo := exec.CommandContext(ctx, "cargo", "build", "--release", "--locked",
		"--manifest-path", peerFolder+"rust/Cargo.toml", "--target-dir", rustTarget)
	cargo.Stderr = os.Stderr
	if err := cargo.Run(); err != nil {
		return fmt.Errorf("compile the Rust consumer: %w", err)
	}
	return nil
}

// compileFlink returns the command line of the job, but for its arguments.
func (b *bench) compileFlink(ctx context.Context) ([]string, error) {
	jars, err := tool(ctx, "flink")
	if err != nil {
		return nil, err
	}
	classes := filepath.Join(b.scratch, "classes")
	javac := exec.CommandContext(ctx, "javac", "-proc:none", "-cp", jars, "-d", classes,
		peerFolder+"FlinkJob.java", peerFolder+"FlinkRows.java")
	output, err := javac.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("compile Flink's job: %w\n%s", err, output)
	}

	return []string{
		"java", "-XX:+UseParallelGC", "-Xms1g", "-Xmx1g",
		"-Djava.io.tmpdir=" + b.scratch,
		"-cp", classes + ":" + jars,
		"FlinkJob",
	}, nil
}

// tool installs something if need be, and says where it is.
func tool(ctx context.Context, name string) (string, error) {
	cmd := exec.CommandContext(ctx, "scripts/tool.sh", name)
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(path)), nil
}
