package render

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/render/worker"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Limits on deployers, since a chart can make Applications that install it again with other values.
const (
	maxDeployerDepth = 10
	maxDeployments   = 5000
)

// build is objects that are applied together: a file, a kustomization, a chart, or what a deployer installs.
type build struct {
	// name distinguishes its objects from those of the same name in another build. subject is for messages.
	name, subject string
	// file stands for the build: whatever reads that file takes the build's place.
	file string
	// uses has the files that a kustomization names as its resources.
	uses []string
	// job is nil for a plain file.
	job         *worker.Job
	takesValues bool

	// parent holds the deployer, and deployment is what that asks for.
	parent     *build
	deployment deployment

	document.Batch
	read       []string
	unrendered []snapshot.Unrendered
	children   []*build
}

// planner decides which builds are judged, so that nothing is judged both alone and as part of another.
type planner struct {
	*repository
	pool *worker.Pool
	// byJob has each build once, which also ends the circle of a deployer that deploys itself.
	byJob       map[string]*build
	deployments int
	covered     map[string]bool
	kept        []*build
	isKept      map[*build]bool
}

func newPlanner(r *repository, pool *worker.Pool) *planner {
	return &planner{repository: r, pool: pool, byJob: map[string]*build{}, covered: map[string]bool{}, isKept: map[*build]bool{}}
}

func keyOf(job *worker.Job, namespace string) string {
	key, _ := json.Marshal(job) // It is plain data.
	return namespace + string(key)
}

// choose works from the overlays down. A base is built alone only if no overlay of it could be.
func (p *planner) choose(ctx context.Context, pending []*build) []*build {
	for _, b := range pending {
		if b.job != nil {
			p.byJob[keyOf(b.job, "")] = b
		}
	}
	done := map[*build]bool{}
	for len(pending) > 0 {
		round := unused(pending)
		p.run(ctx, round, done)
		p.keepOutermost(round)
		inRound := map[*build]bool{}
		for _, b := range round {
			inRound[b] = true
		}
		pending = slices.DeleteFunc(pending, func(b *build) bool { return inRound[b] || p.isKept[b] || p.covered[b.file] })
	}
	return p.kept
}

// unused gives the builds that no other names as a resource, or all where they name each other in a circle.
func unused(builds []*build) []*build {
	used := map[string]bool{}
	for _, b := range builds {
		for _, path := range b.uses {
			used[path] = true
		}
	}
	free := slices.DeleteFunc(slices.Clone(builds), func(b *build) bool { return b.file != "" && used[b.file] })
	if len(free) == 0 {
		return slices.Clone(builds)
	}
	return free
}

// run renders builds, then what their deployers install, and so on.
func (p *planner) run(ctx context.Context, builds []*build, done map[*build]bool) {
	for depth := 0; len(builds) > 0; depth++ {
		var fresh []*build
		for _, b := range builds {
			if !done[b] {
				done[b] = true
				fresh = append(fresh, b)
			}
		}
		jobs := slices.DeleteFunc(slices.Clone(fresh), func(b *build) bool { return b.job == nil })
		parallel.For(len(jobs), func(i int) { p.take(jobs[i], p.pool.Run(ctx, *jobs[i].job)) })
		builds = nil
		for _, b := range fresh {
			p.follow(b, depth)
			builds = append(builds, b.children...)
		}
	}
}

func (p *planner) take(b *build, output worker.Output) {
	b.Batch = document.Batch{Documents: output.Documents, Skipped: output.Skipped}
	b.read = output.Read
	for i, fault := range output.Faults {
		b.unrendered = append(b.unrendered, p.gapOf(b, fault, output.Failed && i == len(output.Faults)-1))
	}
	for _, d := range b.Documents {
		d.Rendering.Namespace = cmp.Or(b.deployment.namespace, d.Rendering.Namespace)
		d.Rendering.Changes = slices.Concat(b.deployment.places, d.Rendering.Changes)
	}
}

// follow finds the deployers among a build's objects.
func (p *planner) follow(b *build, depth int) {
	for _, d := range b.Documents {
		deployer, isDeployer := newDeployer(p.repository, b, d)
		if !isDeployer {
			continue
		}
		for _, wanted := range deployer.deployments() {
			if wanted.job != nil && (depth >= maxDeployerDepth || p.deployments >= maxDeployments) {
				wanted.job = nil
				wanted.missing = fmt.Sprintf("it is past the limit of %d levels of nested releases and Applications, or %d in all", maxDeployerDepth, maxDeployments)
			}
			if wanted.missing != "" {
				b.unrendered = append(b.unrendered, deployer.gap(wanted))
			}
			if wanted.job != nil {
				b.children = append(b.children, p.childOf(deployer, wanted))
			}
		}
	}
}

func (p *planner) childOf(d deployer, wanted deployment) *build {
	key := keyOf(wanted.job, wanted.namespace)
	if p.byJob[key] == nil {
		p.deployments++
		p.byJob[key] = &build{name: d.buildName(), subject: d.String(), job: wanted.job, parent: d.holder, deployment: wanted}
	}
	return p.byJob[key]
}

// family is a build, and all that its deployers install.
func (b *build) family() []*build {
	family := []*build{b}
	seen := map[*build]bool{b: true}
	for i := 0; i < len(family); i++ {
		for _, child := range family[i].children {
			if !seen[child] {
				seen[child] = true
				family = append(family, child)
			}
		}
	}
	return family
}

// keepOutermost keeps each build that no other has read. Where some read each other, the one that
// read most goes first, so that they do not all drop out.
func (p *planner) keepOutermost(round []*build) {
	reach := map[*build]int{}
	readByOther := map[string]bool{}
	for _, b := range round {
		read := map[string]bool{}
		for _, member := range b.family() {
			for _, path := range member.read {
				read[path] = true
			}
		}
		delete(read, b.file)
		reach[b] = len(read)
		maps.Copy(readByOther, read)
	}
	var doubtful []*build
	for _, b := range round {
		if readByOther[b.file] {
			doubtful = append(doubtful, b)
		} else {
			p.keep(b)
		}
	}
	slices.SortStableFunc(doubtful, func(a, b *build) int { return reach[b] - reach[a] })
	for _, b := range doubtful {
		if !p.covered[b.file] {
			p.keep(b)
		}
	}
}

func (p *planner) keep(b *build) {
	for _, member := range b.family() {
		if p.isKept[member] {
			continue
		}
		p.isKept[member] = true
		p.kept = append(p.kept, member)
		for _, path := range member.read {
			p.covered[path] = true
		}
	}
}
