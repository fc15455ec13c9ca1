package manifest

import (
	"encoding/json"
	"strings"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
)

// withoutSOPS gives a Secret that SOPS has encrypted the shape that it has when it is applied. Its
// cipher texts are not base64, so they move to stringData. Any other document stays as it is.
func withoutSOPS(d *document.Document) []byte {
	var secret map[string]any
	if d.Group != "" || d.Kind != "Secret" || !d.JSON.Contains(`"sops"`) || d.Decode(&secret) != nil || secret["sops"] == nil {
		return d.JSON.Bytes()
	}
	delete(secret, "sops")
	data := fields.At[map[string]any](secret, "data")
	for key, value := range fields.Texts(data) {
		if !strings.HasPrefix(value, "ENC[") {
			continue
		}
		if secret["stringData"] == nil {
			secret["stringData"] = map[string]any{}
		}
		if plain, isMap := secret["stringData"].(map[string]any); isMap {
			plain[key] = value
			delete(data, key)
		}
	}
	encoded, _ := json.Marshal(secret) // It has just been decoded.
	return encoded
}
