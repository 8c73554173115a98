package job

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/allot-sched/allot/internal/table"
)

// A Pool is a number of like nodes with one type of GPU.
type Pool struct {
	GPUType string
	Cluster
}

// Type returns the pool's type of GPU.
func (p Pool) Type() string {
	return p.GPUType
}

// UnmarshalText reads TYPE:NODESxGPUS or TYPE:NODESxGPUSxCPUS. The first form leaves the CPUs at 0.
func (p *Pool) UnmarshalText(text []byte) error {
	bad := fmt.Errorf("pool cannot be %.60q; write TYPE:NODESxGPUS, as in a100:12x8", text)
	gpuType, size, _ := strings.Cut(string(text), ":")
	counts := strings.Split(strings.ToLower(size), "x")
	*p = Pool{GPUType: strings.TrimSpace(gpuType)}
	fields := []*int{&p.Nodes, &p.Node.GPUs, &p.Node.CPUs}
	if gpuKey(gpuType) == "" || len(counts) < 2 || len(counts) > len(fields) {
		return bad
	}
	for i, count := range counts {
		n, err := strconv.Atoi(strings.TrimSpace(count))
		if err != nil || n < 1 {
			return bad
		}
		*fields[i] = n
	}
	return nil
}

// MarshalText is the inverse of [Pool.UnmarshalText].
func (p Pool) MarshalText() ([]byte, error) {
	text := fmt.Appendf(nil, "%s:%dx%d", p.GPUType, p.Nodes, p.Node.GPUs)
	if p.Node.CPUs > 0 {
		text = fmt.Appendf(text, "x%d", p.Node.CPUs)
	}
	return text, nil
}

// A GPUSpeed is the speed of a type of GPU, relative to the speeds that are given without a type.
type GPUSpeed struct {
	GPUType string
	Factor  float64
}

// maxGPUSpeed bounds a relative speed and its inverse.
const maxGPUSpeed = 1000.0

// UnmarshalText reads TYPE=X.
func (s *GPUSpeed) UnmarshalText(text []byte) error {
	gpuType, number, _ := strings.Cut(string(text), "=")
	factor, ok := table.Finite(strings.TrimSpace(number))
	if gpuKey(gpuType) == "" || !ok || factor < 1/maxGPUSpeed || factor > maxGPUSpeed {
		return fmt.Errorf("gpu-speed cannot be %.60q; write TYPE=X with X from %g to %g, as in a100=2.5",
			text, 1/maxGPUSpeed, maxGPUSpeed)
	}
	*s = GPUSpeed{GPUType: strings.TrimSpace(gpuType), Factor: factor}
	return nil
}

// MarshalText is the inverse of [GPUSpeed.UnmarshalText].
func (s GPUSpeed) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s=%g", s.GPUType, s.Factor), nil
}

// GPUTypeSeparator stands between the types of [Record.AllowedGPUTypes].
const GPUTypeSeparator = "|"

// brands are the words of a GPU's name that do not tell types apart.
var brands = []string{"nvidia", "tesla", "geforce"}

// gpuAliases gives the usual names of the types that Sia's files name after their clusters.
var gpuAliases = map[string]string{
	"aws":    "t4",
	"azure":  "v100",
	"dgxext": "a100",
	"quad":   "quadrortx6000",
	"rtx":    "rtx2080ti",
	"2080ti": "rtx2080ti",
}

// gpuWords returns the words of a type's name, in lower case and without its brand.
func gpuWords(gpuType string) []string {
	words := strings.FieldsFunc(strings.ToLower(gpuType), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(brands, word) })
}

// gpuKey returns the text that all spellings of a type's name share.
func gpuKey(gpuType string) string {
	key := strings.Join(gpuWords(gpuType), "")
	return cmp.Or(gpuAliases[key], key)
}

// SameGPUType reports whether two names differ only in case, punctuation or brand, or are aliases.
func SameGPUType(a, b string) bool {
	return a == b || gpuKey(a) == gpuKey(b)
}

// partOfGPU matches the words with which a type's name marks a part of a GPU. NVIDIA's
// device plugin writes A100-MIG-1g.5gb or T4-SHARED, and Slurm writes a100_1g.5gb.
var partOfGPU = regexp.MustCompile(`^(mig|shared|[1-7]g)$`)

// coversGPUType reports whether a name is that of a type, or is the first words of the type's name. So a100
// covers NVIDIA-A100-SXM4-40GB, but a10 does not. The name of a whole GPU covers no part of that GPU.
func coversGPUType(name, gpuType string) bool {
	key := gpuKey(name)
	words := gpuWords(gpuType)
	start := ""
	for i, word := range words {
		start += word
		if start == key {
			firstPart := slices.IndexFunc(words, partOfGPU.MatchString)
			return firstPart <= i
		}
	}
	return key == gpuKey(gpuType)
}

// bestGPUName returns the index of the fullest of the names that cover a type, or -1 if none does.
func bestGPUName(names []string, gpuType string) int {
	best := -1
	for i, name := range names {
		if coversGPUType(name, gpuType) && (best < 0 || len(gpuKey(name)) > len(gpuKey(names[best]))) {
			best = i
		}
	}
	return best
}

// FindGPUType returns the index of the pool of the type that a log names, or else that of the first pool whose
// type begins with that name, or with which the name begins. It returns -1 if there is no such pool.
func FindGPUType[P any](pools []P, typeOf func(P) string, name string) int {
	if name == "" {
		return -1
	}
	isCoveredBy := func(a, b string) bool { return coversGPUType(b, a) }
	for _, matches := range []func(a, b string) bool{SameGPUType, coversGPUType, isCoveredBy} {
		if i := slices.IndexFunc(pools, func(p P) bool { return matches(name, typeOf(p)) }); i >= 0 {
			return i
		}
	}
	return -1
}
