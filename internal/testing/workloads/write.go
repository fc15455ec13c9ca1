package workloads

import (
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"
)

// WriteFile writes objects as YAML documents. Like `kubectl get -o yaml`, it leaves out managed fields.
func WriteFile(path string, objects []Object) error {
	documents := make([][]byte, len(objects))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, object := range objects {
		group.Go(func() error {
			document, err := yaml.Marshal(withoutManagedFields(object))
			documents[i] = append([]byte("---\n"), document...)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return os.WriteFile(path, slices.Concat(documents...), 0o600)
}

func withoutManagedFields(object Object) Object {
	bare := object.DeepCopyObject().(Object)
	bare.SetManagedFields(nil)
	return bare
}
