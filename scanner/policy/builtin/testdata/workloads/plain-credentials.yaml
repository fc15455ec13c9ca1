apiVersion: v1
kind: Pod
metadata: {name: from-secret, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: about-credentials, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", env: [{name: PASSWORD_FILE, value: "/run/secrets/db"}, {name: SECRET_NAME, value: "db"}, {name: TOKEN_TTL, value: "15m"}, {name: ALLOW_EMPTY_PASSWORD, value: "yes"}, {name: DB_PASSWORD, value: ""}, {name: BYPASS, value: "cache"}, {name: MAX_TOKEN, value: "4096"}, {name: TLS_SECRET, value: "web-tls"}, {name: EXISTING_SECRET, value: "db"}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: indirect, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", env: [{name: PASSWORD, value: "$(DB_PASSWORD)"}, {name: URL, value: "postgres://app:$(PASSWORD)@db/app"}, {name: TLS_PRIVATE_KEY, value: "/tls/key.pem"}, {name: API_KEY, value: "vault:secret/data/app#key"}, {name: UPSTREAM, value: "http://db:5432/a@b"}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: indirect-arguments, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", args: [--password=$(PASSWORD), --token-file=/run/token, --tls-secret=web-tls, --signing-key=sa.pem, --initial-cluster-token=etcd-1]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: password, labels: {expect: fail}, annotations: {items: "app: DB_PASSWORD"}}
spec: {containers: [{name: app, image: "app:1", env: [{name: DB_PASSWORD, value: "hunter2"}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: numeric, labels: {expect: fail}, annotations: {items: "app: PGPASSWORD"}}
spec: {containers: [{name: app, image: "app:1", env: [{name: PGPASSWORD, value: "123456"}]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: key, labels: {expect: fail}, annotations: {items: "app: AWS_SECRET_ACCESS_KEY"}}
spec:
  selector: {matchLabels: {app: key}}
  template:
    metadata: {labels: {app: key}}
    spec: {containers: [{name: app, image: "app:1", env: [{name: AWS_SECRET_ACCESS_KEY, value: "hunter2"}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: client-secret, labels: {expect: fail}, annotations: {items: "app: oidcClientSecret"}}
spec: {containers: [{name: app, image: "app:1", env: [{name: oidcClientSecret, value: "hunter2"}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: url, labels: {expect: fail}, annotations: {items: "app: DATABASE"}}
spec: {containers: [{name: app, image: "app:1", env: [{name: DATABASE, value: "postgres://app:hunter2@db/app"}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: argument, labels: {expect: fail}, annotations: {items: "app: --db-password"}}
spec: {containers: [{name: app, image: "app:1", args: [--db-password=hunter2]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: url-argument, labels: {expect: fail}, annotations: {items: "app: --from"}}
spec: {containers: [{name: app, image: "app:1", command: [app, "--from=redis://:hunter2@cache"]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: next-argument, labels: {expect: fail}, annotations: {items: "app: --password"}}
spec: {containers: [{name: app, image: "app:1", args: [--password, hunter2]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: flag-in-command, labels: {expect: fail}, annotations: {items: "app: --masterauth"}}
spec: {containers: [{name: app, image: "app:1", command: [redis-server, --masterauth], args: [hunter2]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: requirepass, labels: {expect: fail}, annotations: {items: "app: --requirepass"}}
spec: {containers: [{name: app, image: "app:1", args: [--requirepass=hunter2]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: db-pass, labels: {expect: fail}, annotations: {items: "app: --db-pass"}}
spec: {containers: [{name: app, image: "app:1", args: [--db-pass=hunter2]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: indirect-next-arguments, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", args: [--requirepass, $(PASSWORD), --password, $PASSWORD, --token-file, token, --tls-secret, web-tls, --key, name, --db-pass, "env:DB"]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: switches, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", args: [--no-password, shop, --password, --verbose, --single-pass, in.mp4, --pass, "2", --proxy-pass=web:80, --bypass=cache, --token]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: value-that-reads-like-a-flag, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", args: [-phunter2password, shop]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: connection-string, labels: {expect: fail}, annotations: {items: "app: DB"}}
spec: {containers: [{name: app, image: "app:1", env: [{name: DB, value: "Server=db;Password=hunter2;"}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: shell, labels: {expect: fail}, annotations: {items: "app: an argument"}}
spec: {containers: [{name: app, image: "app:1", command: [sh, -c, "mysql -uroot -phunter2 shop"]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: shell-with-variable, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", command: [sh, -c, "migrate --password=$password"]}]}
