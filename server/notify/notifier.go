package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/kubeassay/assay/store"
)

// pace holds the notifier's waiting times.
type pace struct {
	// poll is how often the outbox is looked at.
	poll time.Duration
	// A failed delivery waits firstRetry, and twice as long each time up to lastRetry.
	firstRetry, lastRetry time.Duration
	// slack parts two messages to Slack, which takes one a second.
	slack time.Duration
	// silence is how often silent clusters are looked for. The first look waits as long, after a
	// start or an outage of the database, so that scanners can catch up.
	silence time.Duration
}

// Notifier sends what is in the outbox. A digest leaves it only once its receiver has taken it.
type Notifier struct {
	config *Config
	store  *store.Store
	log    *slog.Logger
	pace   pace
}

// New returns a notifier for the clusters that the store takes leases on.
func New(config *Config, db *store.Store, log *slog.Logger) *Notifier {
	return &Notifier{config, db, log, pace{
		poll: 2 * time.Second, firstRetry: 5 * time.Second, lastRetry: 15 * time.Minute, slack: time.Second, silence: 2 * time.Minute,
	}}
}

// Run delivers digests and looks out for silent clusters, until the context ends. Each sink goes
// at its own pace, so that a dead one delays no other.
func (n *Notifier) Run(ctx context.Context) {
	var sinks sync.WaitGroup
	for _, r := range n.config.receivers {
		sinks.Go(func() { n.serve(ctx, r) })
	}
	sinks.Wait()
}

func (n *Notifier) serve(ctx context.Context, r *receiver) {
	lastLook, reachable := time.Now(), true
	// With many receivers each looks less often, so that together they ask no more of the database than ten.
	poll := n.pace.poll * time.Duration(1+len(n.config.receivers)/10)
	for ok := true; ok; ok = sleep(ctx, poll) {
		_, err := n.drain(ctx, r)
		if err == nil && r.Coverage && time.Since(lastLook) >= n.pace.silence {
			lastLook, err = time.Now(), n.noticeSilences(ctx, r)
		}
		if err != nil {
			lastLook = time.Now()
			if reachable && ctx.Err() == nil {
				n.log.Warn("notifications wait for the database", "sink", r.Name, "error", err)
			}
		}
		reachable = err == nil
	}
}

func (n *Notifier) noticeSilences(ctx context.Context, r *receiver) error {
	secrets, err := r.credentials()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return n.store.NoticeSilences(ctx, r.Name, secrets.url.String())
}

// Flush tries every digest that is due once, for a process that is about to exit. What fails
// stays in the outbox for the next.
func (n *Notifier) Flush(ctx context.Context) error {
	var failures []error
	for _, r := range n.config.receivers {
		undelivered, err := n.drain(ctx, r)
		if undelivered {
			failures = append(failures, fmt.Errorf("a notification to %s was not delivered, and stays in the outbox", r.Name))
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// drain sends a sink's digests until none is due. The error is the database's.
func (n *Notifier) drain(ctx context.Context, r *receiver) (undelivered bool, err error) {
	for first := true; ; first = false {
		step, cancel := context.WithTimeout(ctx, sendTimeout)
		delivery, err := n.store.Claim(step, r.Name, 2*sendTimeout)
		cancel()
		if delivery == nil {
			return undelivered, err
		}
		if r.slack && !first {
			sleep(ctx, n.pace.slack)
		}
		failed := n.config.send(ctx, r, delivery.Digest)
		undelivered = undelivered || failed != nil
		if err := n.settle(ctx, r, delivery, failed); err != nil {
			return undelivered, err
		}
	}
}

// settle notes how a delivery went, also during a shutdown: otherwise it would be sent again.
func (n *Notifier) settle(ctx context.Context, r *receiver, d *store.Delivery, failed error) error {
	stopping := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if failed == nil {
		return n.store.Delivered(ctx, d)
	}
	if stopping {
		return n.store.Postpone(ctx, d, 0, false)
	}
	wait, refused := min(n.pace.firstRetry<<min(d.Attempts-1, 16), n.pace.lastRetry), false
	if answer, ok := errors.AsType[*failure](failed); ok {
		wait, refused = max(wait, answer.retryAfter), answer.refusesDigest()
	}
	n.log.Warn("a notification was not delivered", "sink", r.Name, "key", d.Digest.Key, "attempts", d.Attempts, "retryIn", wait, "error", failed)
	return n.store.Postpone(ctx, d, wait, refused)
}

// Backlog measures what waits for this notifier's sinks.
func (n *Notifier) Backlog(ctx context.Context) (store.Backlog, error) {
	return n.store.Backlog(ctx, n.config.Sinks())
}

// Test sends a digest that says it is a test to each address of a sink, or with SINK/TEAM to one.
func (c *Config) Test(ctx context.Context, sink string) error {
	receivers := c.named(sink)
	if len(receivers) == 0 {
		var names []string
		for _, r := range c.receivers {
			names = append(names, r.Name)
		}
		return fmt.Errorf("no sink is named %s; there are %s", sink, strings.Join(names, ", "))
	}
	var failures []error
	for _, r := range receivers {
		if err := c.send(ctx, r, store.Digest{Key: uuid.NewString(), Cluster: "test", At: time.Now().UTC(), Test: true}); err != nil {
			failures = append(failures, fmt.Errorf("sink %s: %w", r.Name, err))
		}
	}
	return errors.Join(failures...)
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
