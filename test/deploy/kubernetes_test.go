//go:build real

package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.yaml.in/yaml/v3"

	"bronzed/packs/studio/generate"
	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct{ Template pod }
}

type pod struct {
	Metadata struct{ Labels map[string]string }
	Spec     struct {
		Containers []struct {
			Args []string
			Env  []struct {
				Name, Value string
				From        struct {
					Field struct {
						Path string `yaml:"fieldPath"`
					} `yaml:"fieldRef"`
				} `yaml:"valueFrom"`
			}
			Mounts []struct {
				Name    string
				Path    string `yaml:"mountPath"`
				SubPath string `yaml:"subPath"`
			} `yaml:"volumeMounts"`
		}
		Volumes []struct {
			Name      string
			ConfigMap struct{ Name string } `yaml:"configMap"`
			Secret    struct {
				Name string `yaml:"secretName"`
			}
		}
	}
}

// folders has the files of ConfigMaps and Secrets, by their names.
type folders map[string]map[string]string

// kustomize returns the pods of a folder's Deployments, and all that they can mount.
func kustomize(t *testing.T, folder string) (pods []pod, files folders) {
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY",
		Bytes: must.Get(x509.MarshalPKCS8PrivateKey(must.Get(rsa.GenerateKey(rand.Reader, 2048))))})
	// The Secrets are those that docs/guides/deploy.md makes.
	files = folders{
		"bronzed":       {"kafka-password": "p", "snowflake-key.p8": string(key)},
		"bronzed-vault": {"vault.key": strings.Repeat("ab", 32)},
	}
	for document := range strings.SplitSeq(tool(t, "kustomize", "build", folder), "\n---\n") {
		var m manifest
		must.Succeed(t, yaml.Unmarshal([]byte(document), &m))
		switch m.Kind {
		case "Deployment":
			pods = append(pods, m.Spec.Template)
		case "ConfigMap":
			files[m.Metadata.Name] = m.Data
		}
	}
	return pods, files
}

// mount writes a pod's volumes below dir, or updates them, and returns its environment there.
func (p pod) mount(t *testing.T, dir string, files folders) (environment []string) {
	container := p.Spec.Containers[0]
	local := strings.NewReplacer("/etc/bronzed", dir+"/etc/bronzed").Replace
	for _, volume := range p.Spec.Volumes {
		for _, mount := range container.Mounts {
			if mount.SubPath != "" {
				t.Fatalf("%s has a subPath, and would never be updated", mount.Name)
			}
			if mount.Name == volume.Name {
				project(t, dir+mount.Path, files[volume.ConfigMap.Name+volume.Secret.Name], local)
			}
		}
	}
	for _, variable := range container.Env {
		label := strings.TrimSuffix(strings.TrimPrefix(variable.From.Field.Path, "metadata.labels['"), "']")
		environment = append(environment, variable.Name+"="+local(variable.Value)+p.Metadata.Labels[label])
	}
	return environment
}

// project writes files as the kubelet does: each is a link through ..data, which is swapped for a new folder at once.
func project(t *testing.T, folder string, files map[string]string, local func(string) string) {
	version := ".." + rand.Text()
	must.Succeed(t, os.MkdirAll(filepath.Join(folder, version), 0o700))
	for name, content := range files {
		writeFile(t, filepath.Join(folder, version, name), []byte(local(content)), 0o600)
	}
	must.Succeed(t, os.Symlink(version, folder+"/..data_tmp"))
	must.Succeed(t, os.Rename(folder+"/..data_tmp", folder+"/..data"))
	for name := range files {
		if err := os.Symlink("..data/"+name, filepath.Join(folder, name)); !os.IsExist(err) {
			must.Succeed(t, err)
		}
	}
}

func (p pod) command(t *testing.T, environment []string) *exec.Cmd {
	return program(t, environment, slices.Concat(readImage(t, "daemon").entrypoint, p.Spec.Containers[0].Args)...)
}

func TestEachDeploymentHasSettingsThatTheDaemonTakes(t *testing.T) {
	for folder, want := range map[string][]string{
		"deploy/kubernetes":             slices.Sorted(slices.Values(generate.Sources())),
		"deploy/kubernetes/many-topics": {"many-topics"},
	} {
		pods, files := kustomize(t, folder)
		var instances []string
		for _, p := range pods {
			instance := p.Metadata.Labels["app.kubernetes.io/instance"]
			instances = append(instances, instance)
			// The example's servers do not exist. So the daemon gets one wrong setting, and must find no other.
			environment := append(p.mount(t, t.TempDir(), files), "BRONZED_LOG_LEVEL=wrong")
			said, _ := p.command(t, environment).CombinedOutput()
			lines := strings.Split(strings.TrimSpace(string(said)), "\n")
			if len(lines) != 2 || !strings.Contains(lines[1], "log.level") {
				t.Errorf("%s: %s", instance, said)
			}
		}
		slices.Sort(instances)
		if !slices.Equal(instances, want) {
			t.Errorf("the Deployments of %s are %v", folder, instances)
		}
	}
}

// useLocalServers replaces the example's servers by the test's broker, and by stores on disk.
func useLocalServers(t *testing.T, files folders, broker string) {
	for _, data := range files {
		if data["bronzed.yaml"] == "" {
			continue
		}
		var settings map[string]any
		must.Succeed(t, yaml.Unmarshal([]byte(data["bronzed.yaml"]), &settings))
		settings["kafka"] = map[string]any{"brokers": broker, "group": rand.Text() + "-{source}"}
		delete(settings["vault"].(map[string]any), "url")
		for _, section := range []string{"store", "loader", "snowflake"} {
			delete(settings, section)
		}
		data["bronzed.yaml"] = string(must.Get(yaml.Marshal(settings)))
	}
}

func TestThePodOfManyTopicsTakesUpAContractFromItsConfigMap(t *testing.T) {
	pods, files := kustomize(t, "deploy/kubernetes/many-topics")
	contracts := files["bronzed-contracts-many-topics"]
	if contracts == nil {
		t.Fatal("the name of the contracts' ConfigMap has a hash, so each change would restart the pod")
	}
	for name := range contracts {
		contracts[name] += "topic: missing-" + rand.Text() + "\n" // other tests share the broker
	}
	broker := harness.NewBroker(t).Address
	useLocalServers(t, files, broker)

	dir := t.TempDir()
	address := freeAddress(t)
	environment := append(pods[0].mount(t, dir, files), "BRONZED_HTTP_LISTEN="+address)
	daemon := startDaemon(t, pods[0].command(t, environment))
	awaitAnswer := func(path, pattern string) {
		daemon.await(path+" matches "+pattern, func() bool {
			return regexp.MustCompile(pattern).MatchString(get(t, "http://"+address+path))
		})
	}

	// The examples are valid, and the broker lacks their topics.
	awaitAnswer("/", `(?s)<h1>2 sources<.*>Stopped<.*>Stopped<`)
	awaitAnswer("/healthz", "^ok")
	awaitAnswer("/readyz", "^not consuming")

	source := harness.NewSource(t, "fan_interactions", broker)
	source.CreateTopic(source.Topic(), 1)
	must.Succeed(t, source.NewClient().ProduceSync(t.Context(), kgo.StringRecord(`{"id": "a"}`)).FirstErr())
	contracts["added.yaml"] = fmt.Sprintf(
		"{name: added, topic: %s, format: json, batch: {max_age: 2s}, fields: [{name: id, type: string}]}",
		source.Topic())
	pods[0].mount(t, dir, files)

	awaitAnswer("/metrics", `bronzed_records_total\{source="added"\} 1\n`)
	awaitAnswer("/", `(?s)<h1>3 sources<.*>added<.*>Landing<.*s ago<`)
	awaitAnswer("/readyz", "^ok")
	daemon.stop()
}
