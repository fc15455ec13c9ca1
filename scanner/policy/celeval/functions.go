package celeval

import (
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// harmless are the functions of all dialects that give a number, a part of an argument or a value of
// fixed size, and allocate next to nothing. Every other function must have a bound.
const harmless = `
	!_ -_ _!=_ _%_ _&&_ _*_ _-_ _/_ _<=_ _<_ _==_ _>=_ _>_ _?._ _?_:_ _[?_] _[_] _in_ _||_ @in in
	@not_strictly_false __not_strictly_false__ cel.@block dyn type bool int uint double size
	contains startsWith endsWith trim first last includes isSorted max min sum sets.contains sets.equivalent sets.intersects
	optional.none optional.of optional.ofNonZeroValue hasValue value or orValue ` + OrValue + `
	getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours getMilliseconds getMinutes getMonth getSeconds
	math.@max math.@min math.abs math.bitAnd math.bitNot math.bitOr math.bitShiftLeft math.bitShiftRight math.bitXor math.ceil
	math.floor math.isFinite math.isInf math.isNaN math.round math.sign math.sqrt math.trunc
	add sub sign asApproximateFloat asInteger isInteger compareTo isGreaterThan isLessThan major minor patch
	family masked prefixLength isGlobalUnicast isLinkLocalMulticast isLinkLocalUnicast isLoopback isUnspecified
	getHost getHostname getPort getScheme
	format.byte format.date format.datetime format.dns1035Label format.dns1035LabelPrefix format.dns1123Label format.dns1123LabelPrefix
	format.dns1123Subdomain format.dns1123SubdomainPrefix format.labelValue format.named format.qualifiedName format.uri format.uuid
	allowed check error errored fieldSelector group labelSelector name namespace path reason resource serviceAccount subresource
	now truncate toCron registry tag digest identifier containsDigest
	Post post Client client GetMetadata getMetadata random random.random`

// bound is what a function can allocate.
type bound struct {
	// needs is the most that a call allocates.
	needs func(args []ref.Val) int
	// decodes is set where all that the result holds is new too.
	decodes bool
	// copies is set where the result keeps the elements of a list, which may be looked-up objects.
	copies bool
	// looksUp is set where the scan keeps the arguments.
	looksUp bool
}

// bounds has every function that is not harmless. The harmless ones have nil.
func bounds() map[string]*bound {
	all := map[string]*bound{}
	add := func(names string, b *bound) {
		for name := range strings.FieldsSeq(names) {
			all[name] = b
		}
	}
	needs := func(names string, needs func(args []ref.Val) int) { add(names, &bound{needs: needs}) }
	// each is for a function that allocates in proportion to its arguments.
	each := func(factor int, size func(ref.Val) int) func([]ref.Val) int {
		return func(args []ref.Val) (total int) {
			for _, arg := range args {
				total += sizes.Times(factor, size(arg))
			}
			return total
		}
	}
	add(harmless, nil)

	needs("_+_", concatenated)
	needs("string bytes base64.decode base64.encode md5 sha1 sha256 hash.md5 hash.sha1 hash.sha256 repository", each(3, ownSize))
	needs("charAt indexOf lastIndexOf lowerAscii upperAscii substring jsonpatch.escapeKey", each(6, textSize))
	// These quote, escape or parse a text, or put it into an error.
	needs(`strings.quote duration timestamp url isURL ip isIP ip.isCanonical cidr isCIDR containsIP containsCIDR validate
		image isImage parseImageReference parseServiceAccount user.parseServiceAccount gzip.compress`, each(2*sizes.Encoding, ownSize))
	needs("semver isSemver", each(2*sizes.Element, ownSize))
	needs("getEscapedPath", each(1, ownSize))
	needs("quantity isQuantity", quantityDigits)
	add("slice reverse sort @sortByAssociatedKeys distinct optional.unwrap unwrapOpt flatten", &bound{copies: true, needs: each(3, copiedSize)})
	add("listObjToMap transform.listObjToMap", &bound{decodes: true, needs: each(3, wholeSize)})
	needs("json.marshal json.encode", each(sizes.Encoding, wholeSize))
	needs("lists.range", func(args []ref.Val) int {
		count, _ := args[0].(types.Int)
		return sizes.Times(int(count), 3*sizes.Element)
	})
	needs("cel.@mapInsert", func(args []ref.Val) int { // Its error writes out a key that is given twice.
		return sizes.Times(wholeSize(args[1]), sizes.Encoding)
	})
	needs("replace", func(args []ref.Val) int {
		if len(args) == 4 {
			if most, ok := args[3].(types.Int); ok && most >= 0 {
				return min(sizes.Replace(textAt(args, 0), textAt(args, 1), textAt(args, 2)), ownSize(args[0])+sizes.Times(int(most), ownSize(args[2])))
			}
		}
		return sizes.Replace(textAt(args, 0), textAt(args, 1), textAt(args, 2))
	})
	needs("split", func(args []ref.Val) int {
		most, _ := args[len(args)-1].(types.Int) // Room is made for so many parts, however few there are.
		return max(sizes.Split(textAt(args, 0), textAt(args, 1)), sizes.Times(min(int(most), ownSize(args[0])), sizes.Element))
	})
	needs("join", func(args []ref.Val) int {
		return sizes.Times(wholeSize(args[0])+sizes.Times(length(args[0]), len(textAt(args, 1))), 3)
	})
	needs("format", func(args []ref.Val) int { return sizes.Format(textAt(args, 0), wholeSize(args[1])) })
	needs("matches find regex.extract", func(args []ref.Val) int { return sizes.Regexp(textAt(args, 1)) })
	needs("findAll regex.extractAll", func(args []ref.Val) int { return sizes.RegexpMatches(textAt(args, 1), textAt(args, 0)) })
	needs("regex.replace", func(args []ref.Val) int {
		return sizes.RegexpReplace(textAt(args, 1), textAt(args, 0), textAt(args, 2))
	})
	needs("gzip.decompress", func(args []ref.Val) int { // Deflate packs about a thousand bytes into one.
		return min(sizes.Times(ownSize(args[0]), 4096), 4*MaxDecompressed)
	})

	add("json.unmarshal", &bound{decodes: true, needs: func(args []ref.Val) int { return sizes.JSON(textAt(args, 0)) }})
	add("yaml.parse", &bound{decodes: true, needs: func(args []ref.Val) int { return sizes.YAML(textAt(args, 0)) }})
	add("x509.decode", &bound{decodes: true, needs: each(4*sizes.Entry, ownSize)})
	add("getQuery", &bound{decodes: true, needs: each(2, ownSize)})
	add("get list where labelled selecting Get List ToGVR toGVR clusterBindings", &bound{looksUp: true, needs: each(sizes.Encoding, builtSize)})
	add("allowsAll rulesOf isDefault holders clusterRoles explain whoCan isPublicLoadBalancer", &bound{decodes: true, needs: each(sizes.Encoding, builtSize)})
	add("isBound hasPolicy isolates anySelected leastReplicas", &bound{looksUp: true, needs: each(sizes.Encoding, builtSize)})
	add("openPeers hostsWithoutTLS listenersWithoutTLS rivalClaims defaultResources credentialsInCommand",
		&bound{decodes: true, needs: each(sizes.Encoding, builtSize)})
	needs("holdsCredential holdsRuntimeSocket isSensitivePath", each(4, ownSize))
	add("rights", &bound{decodes: true, needs: func(args []ref.Val) int { // It pairs each verb with each resource.
		pairs := sizes.Times(length(args[2]), wholeSize(args[3])) + sizes.Times(length(args[3]), wholeSize(args[2]))
		return each(sizes.Encoding, builtSize)(args) + pairs + sizes.Times(length(args[2]), length(args[3]), len(textAt(args, 4)))
	}})
	return all
}

// MaxDecompressed is more than any object holds.
const MaxDecompressed = 8 << 20

// textAt is empty where the argument is missing or no text. The call then fails by itself.
func textAt(args []ref.Val, i int) string {
	if i >= len(args) {
		return ""
	}
	text, _ := args[i].(types.String)
	return string(text)
}

func textSize(value ref.Val) int {
	text, _ := value.(types.String)
	return len(text)
}

// builtSize is for an argument that is converted, unless it is a decoded map already.
func builtSize(value ref.Val) int {
	if _, isDecoded := value.(*orderedMap); isDecoded {
		return 0
	}
	return wholeSize(value)
}

func copiedSize(value ref.Val) int {
	return 2*textSize(value) + deepSize(value, func(m *orderedMap) int {
		if m.lookedUp {
			return sizes.Decoded(m.entries) / 3 // Decoded once, however often the list is copied.
		}
		return 0
	})
}

// concatenated is nothing for lists, which are joined without a copy.
func concatenated(args []ref.Val) int {
	if _, isList := args[0].(traits.Lister); isList {
		return 0
	}
	return ownSize(args[0]) + ownSize(args[1])
}

// quantityDigits refuses a quantity such as 1e999999999, which arithmetic writes out in full.
func quantityDigits(args []ref.Val) int {
	const most = 1000
	text := textAt(args, 0)
	suffix := strings.TrimLeft(text, "+-.0123456789")
	var exponent int64
	if strings.HasPrefix(suffix, "e") || strings.HasPrefix(suffix, "E") {
		exponent, _ = strconv.ParseInt(suffix[1:], 10, 64) // What is no number is no quantity either.
	}
	if len(text)-len(suffix) > most || exponent > most || exponent < -most {
		return sizes.Endless
	}
	return len(text)
}
