package recorder

import (
	"cmp"
	"context"
	"errors"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/store"
)

// Identity says which cluster is behind a source, and what it is called.
type Identity struct {
	// ReadUID gives a live cluster's UID, or "" where that is forbidden. It is nil for files.
	ReadUID func(context.Context) (string, error)
	// UID and Name are those that the user gave, if any.
	UID, Name string
	// DefaultName is the kubeconfig's name for the cluster.
	DefaultName string

	// lastUID outlasts the right to read it.
	lastUID string
}

// ErrUnnamed says that a result cannot be recorded, as nothing identifies its source.
var ErrUnnamed = errors.New("recording needs --cluster-name here: files have no identity, and neither has a cluster whose kube-system namespace this account may not read")

// leaseRequest says who the cluster is now. Beside an error it says who it last was.
func (id *Identity) leaseRequest(ctx context.Context) (request store.LeaseRequest, err error) {
	uid := id.UID
	if uid == "" && id.ReadUID != nil {
		uid, err = id.ReadUID(ctx)
	}
	id.lastUID = cmp.Or(uid, id.lastUID)
	return store.LeaseRequest{
		ClusterUID: id.lastUID, Name: cmp.Or(id.Name, id.DefaultName, id.lastUID[:min(len(id.lastUID), 8)]),
		Named: id.Name != "", Files: id.ReadUID == nil, Wait: true,
	}, err
}

// Cluster names the source for a scan that is not recorded.
func (id *Identity) Cluster(ctx context.Context) (scanner.Cluster, error) {
	request, err := id.leaseRequest(ctx)
	return scanner.Cluster{UID: cmp.Or(request.ClusterUID, id.Name), Name: request.Name}, err
}
