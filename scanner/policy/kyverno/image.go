package kyverno

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/kubeassay/assay/scanner/policy/celeval"
)

const (
	imageType = "kyverno.image"
	// defaultRegistry is what Kyverno's image functions give for a name without one.
	defaultRegistry = "index.docker.io"
)

// image is a parsed reference. It has either a tag or a digest.
type image struct{ registry, repository, tag, digest string }

func parseImage(pattern *regexp.Regexp, text string) (image, error) {
	parsed, rest := image{registry: defaultRegistry}, text
	if first, path, found := strings.Cut(text, "/"); found && (first == "localhost" || strings.ContainsAny(first, ".:")) {
		rest = path
		if first != "docker.io" {
			parsed.registry = first
		}
	}
	parts := pattern.FindStringSubmatch(rest)
	if parts == nil {
		return parsed, fmt.Errorf("%q is not an image reference", text)
	}
	parsed.repository = parts[1]
	parsed.digest = parts[3]
	if parsed.digest == "" {
		parsed.tag = cmp.Or(parts[2], "latest")
	}
	if parsed.registry == defaultRegistry && !strings.Contains(parsed.repository, "/") {
		parsed.repository = "library/" + parsed.repository
	}
	return parsed, nil
}

func imageLibrary() []cel.EnvOption {
	pattern := regexp.MustCompile(`^([a-z0-9_./-]{2,255})(?::([\w.-]{1,128}))?(?:@(sha256:[0-9a-f]{64}))?$`)
	opaque := cel.OpaqueType(imageType)
	parse := func(args ...ref.Val) ref.Val {
		parsed, err := parseImage(pattern, args[0].Value().(string))
		if err != nil {
			return types.WrapErr(err)
		}
		return celeval.Opaque[image]{Name: imageType, Held: parsed}
	}
	part := func(name string, of func(image) string) cel.EnvOption {
		return method(name, cel.StringType, func(args ...ref.Val) ref.Val { return types.String(of(args[0].Value().(image))) }, opaque)
	}
	return []cel.EnvOption{
		function("image", opaque, parse, cel.StringType), function("parseImageReference", opaque, parse, cel.StringType),
		function("isImage", cel.BoolType, func(args ...ref.Val) ref.Val { return types.Bool(!types.IsError(parse(args...))) }, cel.StringType),
		part("registry", func(i image) string { return i.registry }), part("repository", func(i image) string { return i.repository }),
		part("tag", func(i image) string { return i.tag }), part("digest", func(i image) string { return i.digest }),
		part("identifier", func(i image) string { return cmp.Or(i.digest, i.tag) }),
		method("containsDigest", cel.BoolType, func(args ...ref.Val) ref.Val { return types.Bool(args[0].Value().(image).digest != "") }, opaque),
	}
}
