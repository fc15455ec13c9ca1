package fields

// At returns the value at the end of a path of keys in a decoded object, or the zero value where
// it is missing or of another type.
func At[T any](value any, path ...string) T {
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	typed, _ := value.(T)
	return typed
}

// Texts returns the text entries of the map at a path, such as labels or annotations.
func Texts(value any, path ...string) map[string]string {
	entries := At[map[string]any](value, path...)
	if len(entries) == 0 {
		return nil
	}
	texts := make(map[string]string, len(entries))
	for key, entry := range entries {
		texts[key], _ = entry.(string)
	}
	return texts
}
