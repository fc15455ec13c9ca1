package kyverno

import (
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"hash"
	"io"
	"math"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/policy/celeval"
)

// dataLibrary is Kyverno's functions that only compute.
func dataLibrary() []cel.EnvOption {
	text, anything, list := cel.StringType, cel.DynType, cel.ListType(cel.DynType)
	options := []cel.EnvOption{
		function("json.unmarshal", anything, fromText(parseWith(json.Unmarshal)), text),
		function("yaml.parse", anything, fromText(parseWith(func(text []byte, into any) error { return yaml.Unmarshal(text, into) })), text),
		function("x509.decode", anything, fromText(DecodeCertificate), text),
		function("gzip.compress", cel.BytesType, fromText(compress), text),
		function("gzip.decompress", text, func(args ...ref.Val) ref.Val { return valueOf(decompress(args[0].Value().([]byte))) }, cel.BytesType),
		function("json.marshal", text, toJSON, anything),
		function("json.encode", text, toJSON, anything), // That of cel-go spaces its output differently from build to build.
		function("math.round", cel.DoubleType, func(args ...ref.Val) ref.Val {
			scale := math.Pow(10, float64(args[1].(types.Int)))
			return types.Double(math.Round(float64(args[0].(types.Double))*scale) / scale)
		}, cel.DoubleType, cel.IntType),
	}
	// Kyverno has each of these with and without its library's name.
	both := func(library, name string, result *cel.Type, call func(...ref.Val) ref.Val, arguments ...*cel.Type) {
		options = append(options, function(name, result, call, arguments...), function(library+"."+name, result, call, arguments...))
	}
	both("user", "parseServiceAccount", anything, fromText(parseServiceAccount), text)
	both("transform", "listObjToMap", anything, listsToMap, list, list, text, text)
	for name, newHash := range map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New} {
		both("hash", name, text, fromText(func(text string) (any, error) {
			sum := newHash()
			sum.Write([]byte(text))
			return hex.EncodeToString(sum.Sum(nil)), nil
		}), text)
	}
	return options
}

func valueOf(value any, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return celeval.Value(value)
}

func toJSON(args ...ref.Val) ref.Val {
	encoded, err := celeval.JSON(args[0])
	return valueOf(string(encoded), err)
}

func fromText(compute func(string) (any, error)) func(...ref.Val) ref.Val {
	return func(args ...ref.Val) ref.Val { return valueOf(compute(args[0].Value().(string))) }
}

func parseWith(unmarshal func([]byte, any) error) func(string) (any, error) {
	return func(text string) (any, error) {
		var value any
		err := unmarshal([]byte(text), &value)
		return value, err
	}
}

func parseServiceAccount(user string) (any, error) {
	rest, isAccount := strings.CutPrefix(user, "system:serviceaccount:")
	namespace, name, found := strings.Cut(rest, ":")
	if !isAccount || !found {
		namespace = ""
		name = ""
	}
	return map[string]any{"Namespace": namespace, "Name": name}, nil
}

func listsToMap(args ...ref.Val) ref.Val {
	keys, values := args[0].(traits.Lister), args[1].(traits.Lister)
	if keys.Size() != values.Size() {
		return types.NewErr("listObjToMap needs lists of equal length")
	}
	field := func(item, name ref.Val) ref.Val {
		if entries, ok := item.(traits.Mapper); ok {
			if value, found := entries.Find(name); found {
				return value
			}
		}
		return types.NullValue
	}
	result := map[string]any{}
	for i := range keys.Size().(types.Int) {
		key, ok := field(keys.Get(i), args[2]).(types.String)
		if !ok {
			return types.NewErr("listObjToMap needs keys that are text")
		}
		result[string(key)] = field(values.Get(i), args[3])
	}
	return celeval.Value(result)
}

func compress(text string) (any, error) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := io.WriteString(writer, text)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}

func decompress(compressed []byte) (any, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, celeval.MaxDecompressed+1))
	if len(text) > celeval.MaxDecompressed {
		err = errors.New("gzip.decompress would give more than 8 MiB")
	}
	return string(text), err
}

// DecodeCertificate gives Go's own structure as JSON would, with an RSA key spelt as Kyverno has it.
func DecodeCertificate(text string) (any, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("x509.decode found no PEM block")
	}
	var parsed, key any
	if block.Type == "CERTIFICATE REQUEST" {
		request, err := x509.ParseCertificateRequest(block.Bytes)
		if err != nil {
			return nil, err
		}
		key = request.PublicKey
		request.PublicKey = nil
		parsed = request
	} else {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		key = certificate.PublicKey
		certificate.PublicKey = nil
		parsed = certificate
	}
	encoded, err := json.Marshal(parsed)
	decoded := map[string]any{}
	err = errors.Join(err, json.Unmarshal(encoded, &decoded))
	if public, ok := key.(*rsa.PublicKey); ok {
		decoded["PublicKey"] = map[string]any{"N": public.N.String(), "E": float64(public.E)}
	}
	return decoded, err
}
