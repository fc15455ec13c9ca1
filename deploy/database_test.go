//go:build linux

package deploy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/internal/testing/manual"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/store/local"
)

const (
	recordExamples = "assay scan -f examples/workloads --cluster-name prod-eu --fail-on never"
	listFindings   = "assay findings -o csv"
	// manualURL is the owner's in the manual.
	manualURL = "postgres://assay@db.example.com/assay"
)

// databaseShell has assay, and the programs of a server.
func databaseShell(t *testing.T, image *image, namespace string, server *postgres) *manual.Shell {
	shell := clusterShell(t, namespace)
	shell.AddToPath(filepath.Dir(image.program()))
	shell.Link("examples", filepath.Join(manual.Root(t), "examples"))
	server.serve(shell)
	return shell
}

// serve makes this the server that a shell's programs reach.
func (p *postgres) serve(shell *manual.Shell) {
	shell.AddToPath(p.bin)
	shell.Set("PGHOST", p.dir)
	shell.Set("PGPORT", p.port)
	shell.Set("ASSAY_DATABASE_URL", p.socketURL("assay", "assay"))
}

// startManaged starts a server whose administrator is no superuser, and sets it up as the manual says.
func startManaged(t *testing.T, bin string) *postgres {
	server := startPostgres(t, bin, "provider")
	server.exec(t, "CREATE ROLE administrator LOGIN CREATEROLE CREATEDB")
	shell := manual.NewShell(t)
	server.serve(shell)
	shell.Write("setup.sql", manual.Block(t, "postgres.md", "CREATE DATABASE", "'PASSWORD'", "'secret'"))
	shell.Run("psql -v ON_ERROR_STOP=1 -U administrator -f setup.sql postgres")
	return server
}

// runFleet makes a fleet's logins as the owner, uses them with their passwords, and replaces the scanner's.
func runFleet(t *testing.T, shell *manual.Shell, server *postgres) {
	t.Helper()
	owner := server.socketURL("assay", "assay")
	output := strings.Fields(shell.Run(manual.Block(t, "fleet.md", "assay migrate", manualURL, "'"+owner+"'")))
	scanner, reader := server.url("prod_eu", output[len(output)-2]), server.url("pages", output[len(output)-1])
	shell.Run(recordExamples + " --database-url " + scanner)
	if findings := shell.Run(listFindings + " --database-url " + reader); !strings.Contains(findings, "prod-eu") {
		t.Errorf("the reader sees %s", findings)
	}

	successor := server.url("successor", strings.TrimSpace(shell.Run("assay login scanner successor --cluster prod-eu --plain-password")))
	testdb.Exec(t, owner, manual.Block(t, "fleet.md", "DROP ROLE"))
	testdb.Exec(t, owner, manual.Block(t, "fleet.md", "DROP ROLE", "prod_eu", "pages"))
	shell.Refuses(recordExamples+" --database-url "+scanner, "password authentication failed")
	shell.Run(recordExamples + " --database-url " + successor)
}

func testManagedPostgres(t *testing.T, image *image) {
	const namespace = "managed"
	restrictedNamespace(t, namespace)
	var server *postgres
	var shell *manual.Shell
	// The two differ in who may manage roles.
	for _, bin := range slices.Compact([]string{usualPostgres(t), recentPostgres()}) {
		server = startManaged(t, bin)
		shell = databaseShell(t, image, namespace, server)
		runFleet(t, shell, server)
	}

	// The manual of version 0.1 gave assay no right to assay_reader. The error must hold the remedy.
	server.exec(t, "REVOKE assay_reader FROM assay GRANTED BY administrator CASCADE")
	const remedy = `GRANT assay_reader TO "assay" WITH ADMIN OPTION`
	shell.Refuses("assay login reader grafana", remedy)
	testdb.Exec(t, server.socketURL("administrator", "postgres"), remedy)
	shell.Run("assay login reader grafana")

	verified := "assay migrate --database-url '" + server.url("assay", "secret") + "?sslmode=verify-full&sslrootcert=" + server.certificateFile()
	shell.Refuses(verified+"'", "sslmode=verify-ca")
	shell.Run(strings.Replace(verified, "127.0.0.1", certificateName, 1) + "&hostaddr=127.0.0.1&ssl_min_protocol_version=TLSv1.3'")

	shell.Write("values.yaml", manual.Block(t, "postgres.md", "extraVolumes"))
	shell.Run(`kubectl -n "$NAMESPACE" create configmap database-ca --from-file=ca.crt=` + server.certificateFile())
	shell.Run(`helm install assay deploy/helm/assay -n "$NAMESPACE" -f values.yaml --set image.repository=` + image.repository + `,clusterName=live`)
	shell.Run(recipe(t, "postgres.md", "database.existingSecret=assay-db",
		"PASSWORD@db.example.com", "secret@"+server.address(), "verify-full", "verify-ca&sslrootcert=/etc/database/ca.crt"))
	admitPods(t, namespace, 1)
	r := startRelease(t, image, namespace, server)
	r.clusters = []string{"live"}
	r.awaitProbes(t)
	r.awaitCompleteScan(t)
}

// The operator makes the owner and the database, and then runs these statements in it as a superuser.
func testCloudNativePG(t *testing.T, image *image) {
	var cluster struct {
		Spec struct {
			Bootstrap struct {
				Initdb struct {
					Database, Owner        string
					PostInitApplicationSQL []string
				}
			}
		}
	}
	must(0, yaml.Unmarshal([]byte(manual.Block(t, "postgres.md", "postgresql.cnpg.io")), &cluster))
	initdb := cluster.Spec.Bootstrap.Initdb
	server := startPostgres(t, recentPostgres(), "postgres")
	server.exec(t, "CREATE ROLE "+initdb.Owner+" LOGIN")
	server.exec(t, "CREATE DATABASE "+initdb.Database+" OWNER "+initdb.Owner)
	for _, statement := range initdb.PostInitApplicationSQL {
		testdb.Exec(t, server.socketURL("postgres", initdb.Database), statement)
	}
	runFleet(t, databaseShell(t, image, "", server), server)
}

// The recipe for a major upgrade includes those for a backup and a restore.
func testMajorUpgrade(t *testing.T, image *image) {
	const namespace = "major"
	restrictedNamespace(t, namespace)
	install(t, namespace, "{replicas: 2}")
	old := startBundled(t, usualPostgres(t))
	shell := databaseShell(t, image, namespace, old)
	shell.Define(recipe(t, "postgres.md", "pg() {"))
	readerPassword := strings.TrimSpace(shell.Run(recipe(t, "grafana.md", "exec deploy/assay")))
	shell.Run(recordExamples)
	scannerPassword := strings.TrimSpace(shell.Run("assay login scanner prod_eu --cluster prod-eu"))
	before := shell.Run(listFindings)
	const replicas = `kubectl -n "$NAMESPACE" get deployment assay -o jsonpath='{.spec.replicas}'`
	// No controller makes the claim, or would let it go.
	shared.Get(t).MustApply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-assay-postgres-0, namespace: `+namespace+`},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	shell.Run(`kubectl -n "$NAMESPACE" patch pvc data-assay-postgres-0 --type=merge -p '{"metadata": {"finalizers": null}}'`)

	shell.Run(recipe(t, "postgres.md", "replicas=0"))
	if got := shell.Run(replicas); got != "0" {
		t.Errorf("%s replicas run during the upgrade", got)
	}
	replaceServer := recipe(t, "postgres.md", "delete statefulset")
	shell.Write("assay.dump", "cut short")
	shell.Refuses(replaceServer, "pg_restore")
	shell.Run(recipe(t, "postgres.md", "pg_dumpall"))
	shell.Run(replaceServer)
	fresh := startBundled(t, recentPostgres())
	fresh.serve(shell)
	restore := recipe(t, "postgres.md", "--single-transaction", "replicas=1", "replicas=2")
	shell.Run(restore)

	if got, image := shell.Run(replicas), podSpecs(t, namespace)["assay-postgres"].Containers[0].Image; got != "2" || !strings.HasSuffix(image, ":18") {
		t.Errorf("afterwards there are %s replicas, and %s", got, image)
	}
	if after := shell.Run(listFindings + " --database-url " + fresh.url("grafana", readerPassword)); after != before || !strings.Contains(after, "prod-eu") {
		t.Errorf("the findings were\n%s\nand are\n%s", before, after)
	}
	shell.Run(recordExamples + " --database-url " + fresh.url("prod_eu", scannerPassword))

	shell.Set("POSTGRES_PASSWORD", "regenerated")
	shell.Run(recipe(t, "postgres.md", "getenv"))
	shell.Run(listFindings + " --database-url " + fresh.url("assay", "regenerated"))

	startManaged(t, recentPostgres()).serve(shell)
	_, withoutRoles, _ := strings.Cut(restore, "\n")
	shell.Run(withoutRoles)
	shell.Run("assay login scanner prod_eu --cluster prod-eu; assay login reader grafana")
	if moved := shell.Run(listFindings); moved != before {
		t.Errorf("the findings were\n%s\nand on a managed server are\n%s", before, moved)
	}
}

func testPrivateServerUpgrade(t *testing.T, image *image) {
	shell := manual.NewShell(t)
	shell.AddToPath(filepath.Dir(image.program()))
	shell.AddToPath(usualPostgres(t))
	shell.Link("examples", filepath.Join(manual.Root(t), "examples"))
	dir := serverFolder(t)
	home := filepath.Join(dir, "postgres")
	must(0, os.Mkdir(home, 0o700))
	giveToServer(home)
	shell.Set("ASSAY_DATA_DIR", dir)
	shell.Run(recordExamples)
	before := shell.Run(listFindings)

	shell.Link(".local/share/assay", dir)
	running := must(local.Open(t.Context(), dir, local.Options{}))
	answer, err := shell.Try("echo 'SELECT cluster FROM assay_v1.clusters' | " + manual.Block(t, "postgres.md", "psql -h"))
	must(0, running.Close())
	if !strings.Contains(answer, "prod-eu") {
		t.Errorf("psql gives %q, %v", answer, err)
	}

	convert := asServer(home, "/bin/sh", "-ec", manual.Block(t, "postgres.md", "pg_upgrade"))
	convert.Env = append(convert.Env, "OLD="+usualPostgres(t), "NEW="+recentPostgres())
	if output, err := convert.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	shell.AddToPath(recentPostgres())
	if after := shell.Run(listFindings); after != before || !strings.Contains(after, "prod-eu") {
		t.Errorf("the findings were\n%s\nand are\n%s", before, after)
	}
}
