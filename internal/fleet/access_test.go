package fleet

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

const sampleJWT = "eyJ0eXAiOiJKV1QifQ.eyJzdWIiOiJVIn0.c2lnbmF0dXJl"

func block(title, contents string) string {
	return fmt.Sprintf("-----BEGIN %s-----\n%s\n------END %[1]s------\n\n", title, contents)
}

func seedOf(key nkeys.KeyPair) string { return string(must(key.Seed())) }

func TestASeedFileLogsInAndIsNotSent(t *testing.T) {
	t.Parallel()
	user := must(nkeys.CreateUser())
	seed := seedOf(user)
	s := startNATS(t, fmt.Sprintf("jetstream {}\nauthorization { users: [{nkey: %s}] }", must(user.PublicKey())))
	network := newProxy(t, s.ClientURL())
	defer func() {
		if network.saw(seed) {
			t.Error("the seed was sent")
		}
	}()
	wantPass(t, join(t, Cluster{URL: network.url, Credentials: writeFile(t, seed+"\r\n")},
		Cluster{URL: network.url, Credentials: writeFile(t, block("USER NKEY SEED", seed))}))
}

func TestACredsFileGivesItsJWTAndSignsWithItsSeed(t *testing.T) {
	user := must(nkeys.CreateUser())
	path := writeFile(t, block("NATS USER JWT", sampleJWT)+block("USER NKEY SEED", seedOf(user)))
	var o nats.Options
	if err := must(Cluster{Credentials: path}.options())[0](&o); err != nil {
		t.Fatal(err)
	}
	nonce := []byte("nonce")
	if err := user.Verify(nonce, must(o.SignatureCB(nonce))); err != nil || must(o.UserJWT()) != sampleJWT {
		t.Errorf("the JWT is %q; the signature: %v", must(o.UserJWT()), err)
	}
}

func TestOtherCredentialsAreRefusedAndNotPrinted(t *testing.T) {
	user, account := seedOf(must(nkeys.CreateUser())), seedOf(must(nkeys.CreateAccount()))
	for _, c := range []struct{ path, want string }{
		{writeFile(t, account), "seed of an account"},
		{writeFile(t, "hunter2"), "no valid NKey seed"},
		{writeFile(t, user[:len(user)-4]), "no valid NKey seed"},
		{writeFile(t, block("NATS USER JWT", sampleJWT)), "no valid NKey seed"},
		{writeFile(t, block("NATS USER JWT", "hunter2")+block("USER NKEY SEED", user)), "malformed JWT"},
		{user, "not its contents"},
	} {
		_, err := Cluster{Credentials: c.path}.options()
		wantError(t, err, c.want)
		for _, hidden := range []string{user[:20], account[:20], sampleJWT, "hunter2"} {
			if strings.Contains(fmt.Sprint(err), hidden) {
				t.Errorf("the error quotes the credentials: %v", err)
			}
		}
	}
}

// permission is one subject that the coordinator or a worker may publish or subscribe to.
type permission struct{ role, action, subject string }

// documentedPermissions reads the table in docs/workers.md.
func documentedPermissions() (all []permission) {
	row := regexp.MustCompile("(?m)^\\| (publish|subscribe) \\| `(.+?)` \\| (\\w+) \\|")
	for _, m := range row.FindAllStringSubmatch(string(must(os.ReadFile("../../docs/workers.md"))), -1) {
		for _, role := range []string{"coordinator", "worker"} {
			if m[3] == role || m[3] == "both" {
				all = append(all, permission{role, m[1], m[2]})
			}
		}
	}
	return all
}

func (p permission) actualSubject() string {
	return strings.ReplaceAll(p.subject, "ID", strings.TrimPrefix(keys().name, "judge-"))
}

// startRestricted starts a server whose two users have only the given permissions.
func startRestricted(t *testing.T, permissions []permission) (coordinator, worker Cluster) {
	allowed := func(role, action string) string {
		list := `"unused"` // an empty list would allow everything
		for _, p := range permissions {
			if p.role == role && p.action == action {
				list += fmt.Sprintf(", %q", p.actualSubject())
			}
		}
		return list
	}
	user := func(role string) string {
		return fmt.Sprintf("{user: %s, password: p, permissions: {publish: [%s], subscribe: [%s]}}",
			role, allowed(role, "publish"), allowed(role, "subscribe"))
	}
	s := startNATS(t, fmt.Sprintf("jetstream {}\nauthorization { users: [%s, %s] }", user("coordinator"), user("worker")))
	return Cluster{URL: "nats://coordinator:p@" + s.Addr().String()}, Cluster{URL: "nats://worker:p@" + s.Addr().String()}
}

func TestTheDocumentedPermissionsSuffice(t *testing.T) {
	t.Parallel()
	coordinator, worker := startRestricted(t, documentedPermissions())
	f := join(t, coordinator, worker)
	wantPass(t, f)
	wantLargeFile(t, f.store)
	if err := f.Close(); err != nil {
		t.Error(err)
	}
}

// This also shows that every documented permission is needed.
func TestADeniedSubjectIsNamedBeforeTheSale(t *testing.T) {
	t.Parallel()
	all := documentedPermissions()
	if len(all) == 0 {
		t.Fatal("docs/workers.md lists no permissions")
	}
	for i, denied := range all {
		t.Run(fmt.Sprint(denied), func(t *testing.T) {
			t.Parallel()
			want := `to "` + strings.TrimSuffix(denied.actualSubject(), ">")
			coordinator, worker := startRestricted(t, slices.Delete(slices.Clone(all), i, i+1))
			f, err := tryOpen(t, Options{Workers: 1, Cluster: coordinator})
			if err != nil {
				wantError(t, err, want)
				return
			}
			w := startWorker(t, worker, nil)
			canJoin := denied.role == "coordinator" || strings.HasPrefix(denied.subject, "$")
			if canJoin {
				wantError(t, f.PrepareRun(t.Context(), newRun(t, f, "food"), generousTimeout), want)
			}
			if denied.role == "worker" {
				w.waitForLog(t, want)
			}
		})
	}
}
