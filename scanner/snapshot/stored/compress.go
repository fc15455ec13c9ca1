package stored

import (
	_ "embed"

	"github.com/klauspost/compress/zstd"
)

// dictionary halves the size of a body, which is too short to repeat much of itself. It is the
// bodies of a usual Deployment, ReplicaSet, Role, RoleBinding and Pod. Stored bodies cannot be read
// without it, so it must never change: a better one needs a new id beside this one.
//
//go:embed dictionary.bin
var dictionary []byte

const dictionaryID = 1

func newCompressor() *zstd.Encoder {
	// It fails only for a wrong option.
	compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(64<<10), zstd.WithEncoderDictRaw(dictionaryID, dictionary))
	return compressor
}

// NewDecompressor reads a Record's body. It refuses one far larger than any that an API server holds.
func NewDecompressor() *zstd.Decoder {
	const largestBody = 32 << 20
	// It fails only for a wrong option.
	decompressor, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(largestBody), zstd.WithDecoderDictRaw(dictionaryID, dictionary))
	return decompressor
}
