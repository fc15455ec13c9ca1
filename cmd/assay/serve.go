package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/kubeassay/assay/report/evidence"
	"github.com/kubeassay/assay/server"
	"github.com/kubeassay/assay/server/metrics"
	"github.com/kubeassay/assay/server/notify"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/server/schedule"
	"github.com/kubeassay/assay/server/signin"
	"github.com/kubeassay/assay/server/web"
)

type serveFlags struct {
	target                       targetFlags
	database                     databaseFlags
	web                          webFlags
	notifications                notifyFlags
	schedule, listen, retention  string
	frameworkFiles               []string
	scanTimeout, spread          time.Duration
	noScan, noPages, wait, prune bool
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Scan on a schedule, record the history, and serve pages, API and metrics",
		Example: `  assay serve
  assay serve --schedule '@every 1m' --database-url postgres://assay@db/assay
  assay serve --no-scan --database-url postgres://assay@db/fleet`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.run(cmd); cmd.Context().Err() == nil {
				return err
			}
			return nil // It was asked to stop.
		},
	}
	f.target.registerCluster(cmd)
	f.target.registerPolicies(cmd)
	f.target.registerIdentity(cmd)
	f.target.registerStoring(cmd)
	f.database.register(cmd)
	f.notifications.register(cmd)
	flags := cmd.Flags()
	f.web.register(flags)
	flags.StringVar(&f.schedule, "schedule", "*/15 * * * *", "when to scan: five `cron` fields with an optional CRON_TZ=, @hourly, or @every 2m")
	flags.DurationVar(&f.spread, "spread", 15*time.Minute, "longest `time` by which a cluster delays its ticks, so that a fleet does not scan at once; 0 for none")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "`address` for pages, API, health and metrics")
	flags.StringVar(&f.retention, "retention", "400d", "`duration` for which closed findings and scans are kept")
	flags.DurationVar(&f.scanTimeout, "scan-timeout", 30*time.Minute, "longest `time` for one scan")
	flags.StringSliceVar(&f.frameworkFiles, "framework-file", nil, "offer reports on the framework in this YAML `file` too (repeatable)")
	flags.BoolVar(&f.prune, "prune", false, "at start, "+pruneUsage)
	flags.BoolVar(&f.noScan, "no-scan", false, "only serve what other scanners record")
	flags.BoolVar(&f.noPages, "no-pages", false, "serve only health and metrics")
	flags.BoolVar(&f.wait, "wait", os.Getenv("KUBERNETES_SERVICE_HOST") != "", "at start, wait for a database or cluster that is out of reach, and do not exit (the default in a pod)")
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	log, measures := newLogger(cmd), metrics.New()
	sinks, err := f.notifications.load(f.web.access.PublicURL)
	if err != nil {
		return err
	}
	frameworks, err := evidence.Load(f.frameworkFiles...)
	if err != nil {
		return fmt.Errorf("--framework-file: %w", err)
	}
	var loop *server.Loop
	if !f.noScan {
		f.target.cluster.Watch = true
		f.target.policies.MayBeEmpty = true
		loop, err = f.newLoop()
		if err != nil {
			return err
		}
		// Renewing a watch checks the account's rights, so a tight schedule gets that as often.
		interval := loop.Schedule.Interval(time.Now())
		f.target.cluster.WatchTimeout = min(max(interval, 5*time.Second), 30*time.Second).Truncate(time.Second)
		t, err := f.target.open(cmd)
		if err != nil {
			return err
		}
		defer t.close()
		loop.Recorder.Scanner = t.Scanner
		loop.Recorder.Identity = &t.identity
		loop.Recorder.Sinks = sinks.Sinks()
		loop.Metrics = measures
		loop.Log = log
		measures.Scanning()
		if !f.wait {
			if err := identify(cmd.Context(), &t.identity); err != nil {
				return err
			}
		}
	}
	listener, gate, err := f.bind(cmd, log)
	if err != nil {
		return err
	}
	endpoints := server.NewEndpoints(measures)
	if gate != nil {
		endpoints.Handle("/", web.NewHandler(endpoints.Database, gate, frameworks, log))
	}
	running, ctx := errgroup.WithContext(cmd.Context())
	running.Go(func() error { return listener.Serve(ctx, endpoints) })
	var db *database
	running.Go(func() error {
		if err := server.Await(ctx, f.wait, log, func() (err error) {
			db, err = f.database.open(ctx, log)
			return err
		}); err != nil {
			return err
		}
		endpoints.Ready(db.Store)
		if sinks != nil {
			notifier := notify.New(sinks, db.Store, log)
			measures.WatchOutbox(notifier.Backlog)
			running.Go(func() error { notifier.Run(ctx); return nil })
		}
		if loop == nil {
			return nil
		}
		loop.Recorder.Store = db.Store
		return loop.Run(ctx)
	})
	err = running.Wait()
	if db != nil {
		err = errors.Join(err, db.Close())
	}
	return err
}

func (f *serveFlags) newLoop() (*server.Loop, error) {
	when, err := schedule.Parse(f.schedule)
	if err != nil {
		return nil, fmt.Errorf("--schedule: %w", err)
	}
	if f.scanTimeout <= 0 {
		return nil, errors.New("--scan-timeout must be more than zero")
	}
	if f.spread < 0 {
		return nil, errors.New("--spread must not be negative")
	}
	retention, err := parseRetention(f.retention)
	return &server.Loop{
		Schedule: when, Spread: f.spread, Timeout: f.scanTimeout,
		Recorder: &recorder.Recorder{Prune: f.prune, Retention: retention, NoObjects: f.target.noStoreObjects},
	}, err
}

// identify fails at start where no scan could be recorded.
func identify(ctx context.Context, identity *recorder.Identity) error {
	cluster, err := identity.Cluster(ctx)
	if err == nil && cluster.UID == "" {
		return recorder.ErrUnnamed
	}
	return err
}

// bind returns no gate where there are no pages to guard.
func (f *serveFlags) bind(cmd *cobra.Command, log *slog.Logger) (*web.Server, *signin.Gate, error) {
	if f.noPages {
		server, err := web.Listen(f.listen, f.web.tls, log)
		if err == nil {
			log.Info("serving health and metrics", "url", server.URL())
		}
		return server, nil, err
	}
	folder, err := f.database.folder()
	if err != nil && f.web.access.Token == "" && f.web.tokenFile == "" {
		return nil, nil, err
	}
	return f.web.listen(f.listen, folder, cmd.ErrOrStderr(), log)
}
