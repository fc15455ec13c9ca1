package credential_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubeassay/assay/scanner/credential"
)

func TestCredentialsInsideTexts(t *testing.T) {
	for text, want := range map[string]string{
		"jdbc:postgresql://db/shop?user=shop&password=hunter2&ssl=true": "password",
		"Server=db;User Id=shop;Pwd=hunter2;":                           "Pwd",
		"AccountName=shop;AccountKey=aHVudGVyMg==;":                     "AccountKey",
		"host=db password='hunter2 and more' dbname=shop":               "password",
		"-Xmx1g -Dshop.db.password=hunter2":                             "-Dshop.db.password",
		"migrate --password hunter2 up":                                 "--password",
		"export PGPASSWORD=hunter2 && psql":                             "PGPASSWORD",
		"db:\n  password: hunter2 # change me\n":                        "password",
		"[db]\npassword = hunter2\n":                                    "password",
		`{"user": "shop", "apiKey": "hunter2"}`:                         "apiKey",
		`"{\"clientSecret\":\"hunter2\"}"`:                              "clientSecret",
		"<db><password>hunter2</password></db>":                         "password",
		"port 6379\nrequirepass hunter2":                                "requirepass",
		"amqp://guest:hunter2@queue:5672/":                              "a URL's password",
		"shop:hunter2@tcp(db:3306)/shop":                                "a URL's password",
		"mysql -h db -u root -phunter2 shop":                            "a command's password",
		"curl -u admin:hunter2 http://search":                           "a command's password",
		"redis-cli -h cache -a hunter2 ping":                            "a command's password",
		"Authorization: Bearer hunter2hunter2hunter2hunter2":            "an access token",
		"-----BEGIN EC PRIVATE KEY-----\n" + strings.Repeat("Ab", 32):   "a private key",

		"jdbc:postgresql://db/shop?password=$(DB_PASSWORD)": "",
		"Server=db;Password=;Pooling=true":                  "",
		"Server=db;Password={0}":                            "",
		`psql --password="$PASSWORD" --token=$token`:        "",
		"TOKEN=`cat /run/token`; KEY=$(cat key)":            "",
		"password: ${DB_PASSWORD:-}\ntoken: '{{ .token }}'": "",
		"requirepass replace-default-auth":                  "",
		"# password: changeme":                              "",
		"password_file: /run/secrets/db\npassword:\n  a: b": "",
		"secretKey: admin-password\nsecret: web-tls":        "",
		"password = os.environ['DB']\ntoken = args.token":   "",
		`echo "Enter the password: then press return"`:      "",
		"token: the one that was given to you":              "",
		`url = "password=" + password + "&x"`:               "",
		`if [ "$password" == "x" ]; then`:                   "",
		"fastcgi_pass=php:9000 PWD=/srv":                    "",
		"mysql -u root -p shop; mysql -p$PASSWORD":          "",
		"mkdir -p /data; curl -u $USER:$PASSWORD host":      "",
		"image: registry:5000/app@sha256:abc git@host:a/b":  "",
		"postgres://app:$(PASSWORD)@db http://db:80/a@b":    "",
		"Begins with -----BEGIN PRIVATE KEY----- and so on": "",
		"Authorization: Bearer $TOKEN":                      "",
	} {
		if got := strings.Join(credential.InText(text), ", "); got != want {
			t.Errorf("in %q are %q, want %q", text, got, want)
		}
	}
}

func TestCredentialsInCommands(t *testing.T) {
	for want, commands := range map[string][][]string{
		"--password":  {{"app", "--password", "hunter2"}, {"app", "--password=hunter2"}},
		"--db":        {{"app", "--db=Server=db;Password=hunter2"}},
		"an argument": {{"sh", "-c", "app --token=hunter2hunter2"}, {"/usr/bin/mysql", "-phunter2"}, {"sshpass", "-p", "hunter2"}, {"--db", "a://b:hunter2@c"}},
		"":            {{"app", "-phunter2"}, {"mysql", "-p", "shop"}, {"app", "--no-password", "shop"}, {"app", "--password", "--verbose"}},
	} {
		for _, command := range commands {
			if got := strings.Join(credential.InCommand(command), ", "); got != want {
				t.Errorf("in %q are %q, want %q", command, got, want)
			}
		}
	}
}

func TestRedactedTextsHoldTheSameNamesAndNoValue(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"password", "Pwd", "api_key", "secretKey", "--token", "tls.secret", "requirepass", "=", ": ", " ", "\n", `"`, "'", ";", "<", ">", "</",
		" hunter2 ", "=hunter2;", "x://u:", "@", "mysql -p", "Bearer ", "$", "#", `\`, "-----BEGIN PRIVATE KEY-----\n", strings.Repeat("a1", 20),
	})
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SampledFrom([]string{"app.yaml", "password", "TOKEN", "client-secret"}).Draw(t, "key")
		value := strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "text"), "")
		names := credential.InEntry(key, value)
		redacted := credential.RedactEntry(key, value)
		if again := credential.InEntry(key, redacted); !slices.Equal(again, names) || strings.Contains(redacted, "hunter2") {
			t.Fatalf("%q became %q, in which are %q", names, redacted, again)
		}
	})
}
