package render

import "testing"

func FuzzImageOverride(f *testing.F) {
	for _, image := range []string{"web", "web:1", "web=registry.example:5000/web:1@sha256:abc", "=\n:@"} {
		f.Add(image)
	}
	f.Fuzz(func(t *testing.T, image string) {
		parts := imageOverride(image)
		kept := len(parts["newName"] + parts["newTag"] + parts["digest"])
		if parts["name"] != parts["newName"] {
			kept += len(parts["name"])
		}
		const separators = len("=:@")
		if kept > len(image) || parts["name"] != parts["newName"] && kept < len(image)-separators {
			t.Errorf("%q is read as %q", image, parts)
		}
	})
}
