package scrub

import (
	_ "embed"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed gitleaks/gitleaks.toml
var gitleaksRules []byte

// additionalRules match secrets in prose and in shell commands. The gitleaks rules target source code.
const additionalRules = `
[[rules]]
id = "http-credential"
regex = '''(?i)\b(?:bearer|authorization: *(?:basic|token)) +([\w.~+/-]{15,}[\w~+/-]=*)'''
keywords = ["bearer", "authorization"]

[[rules]]
id = "truncated-private-key"
regex = '''-----BEGIN[ A-Z0-9_-]*PRIVATE KEY[ A-Z]*-----(?:(?:\s|\\[nr])*[\w+/=]{24,})+(?:\n[\w+/=]+$)?'''
keywords = ["-----begin"]

[[rules]]
id = "creatura-invite"
regex = '''creatura[12][a-z2-7]{60,}'''
keywords = ["creatura1", "creatura2"]

[[rules]]
id = "telegram-bot-url"
regex = '''/bot(\d{5,16}:A[\w-]{34})'''
keywords = ["/bot"]
`

// Fragments that gitleaks' rule generator puts into its expressions.
const (
	// labelPrefix starts a rule that recognizes a secret by the label before it, as in `api_key = VALUE`.
	labelPrefix = `[\w.-]{0,50}?`
	// sourceTerminator is what follows a secret in source code. In prose and URLs, punctuation does too.
	sourceTerminator = `(?:[\x60'"\s;]|\\[nr]|$)`
	// base64Value is a labeled value in base64, except one that starts with "+" or "/".
	base64Value = `[a-z0-9][a-z0-9+/]{11,}`
)

type ruleSet struct {
	Allowlist allowlist
	Rules     []*rule
	// buckets groups the keywords by their first two bytes, so that one pass over a text finds all of them.
	// bucketIndex maps those bytes to a bucket, and to the empty bucket 0 if no keyword starts with them.
	buckets     [][]keyword
	bucketIndex [1 << 16]uint16
}

type keyword struct {
	word string
	rule *rule
}

// rule and allowlist mirror the tables of the gitleaks configuration file.
type rule struct {
	ID          string
	Regex       pattern
	Path        string
	Keywords    []string
	Entropy     float64
	SecretGroup int
	Allowlists  []allowlist
}

type allowlist struct {
	Condition   string
	Paths       []string
	Regexes     []pattern
	RegexTarget string
	Stopwords   []string
}

// pattern is a regular expression that is compiled on first use.
type pattern struct {
	getRegexp func() *regexp.Regexp
	// isLabeled is set if the pattern recognizes a secret by its label, and not by its format.
	isLabeled bool
}

func (p *pattern) UnmarshalText(text []byte) error {
	source := string(text)
	p.isLabeled = strings.Contains(source, labelPrefix)
	p.getRegexp = sync.OnceValue(func() *regexp.Regexp {
		terminator := `(?:[^\w+=-]|$)`
		if p.isLabeled {
			terminator = `(?:[\x60'"\s;,&)}]|\\[nr]|$)`
		}
		// The optional labelPrefix changes no secret's position, and makes matching several times slower.
		replacer := strings.NewReplacer(labelPrefix, "", sourceTerminator, terminator, base64Value, `[a-z0-9+/]{12,}`)
		return regexp.MustCompile(replacer.Replace(source))
	})
	return nil
}

var getRuleSet = sync.OnceValue(parseRuleSet)

func parseRuleSet() *ruleSet {
	set := &ruleSet{buckets: make([][]keyword, 1)}
	if err := toml.Unmarshal(slices.Concat(gitleaksRules, []byte(additionalRules)), set); err != nil {
		panic(err)
	}
	// Rules that depend on a file path do not apply to free text.
	set.Rules = slices.DeleteFunc(set.Rules, func(candidate *rule) bool { return candidate.Path != "" })
	for _, parsedRule := range set.Rules {
		for _, word := range parsedRule.Keywords {
			index := &set.bucketIndex[packFirstBytes(word)]
			if *index == 0 {
				*index = uint16(len(set.buckets))
				set.buckets = append(set.buckets, nil)
			}
			set.buckets[*index] = append(set.buckets[*index], keyword{word, parsedRule})
		}
	}
	return set
}

func packFirstBytes(text string) uint16 { return uint16(text[0])<<8 | uint16(text[1]) }

// findRuleSecrets applies each rule that has a keyword in text, once.
func findRuleSecrets(text string) []span {
	set := getRuleSet()
	lowerText := strings.ToLower(text)
	isApplied := map[*rule]bool{}
	var secrets []span
	for index := range len(lowerText) - 1 {
		for _, candidate := range set.buckets[set.bucketIndex[packFirstBytes(lowerText[index:])]] {
			if strings.HasPrefix(lowerText[index:], candidate.word) && !isApplied[candidate.rule] {
				isApplied[candidate.rule] = true
				secrets = append(secrets, candidate.rule.findSecrets(text)...)
			}
		}
	}
	return secrets
}

func (r *rule) findSecrets(text string) []span {
	var secrets []span
	for _, groups := range r.Regex.getRegexp().FindAllStringSubmatchIndex(text, -1) {
		match := span{groups[0], groups[1]}
		secret := match
		for group := max(r.SecretGroup, 1); 2*group < len(groups); group++ {
			if groups[2*group] < groups[2*group+1] {
				secret = span{groups[2*group], groups[2*group+1]}
				break
			}
		}
		if r.Regex.isLabeled {
			// A period after the value ends the sentence.
			secret.end = secret.start + len(strings.TrimRight(text[secret.start:secret.end], "."))
		}
		if r.isSecret(text, match, secret) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// isSecret filters false positives. match is the range of the rule's match in text, and secret that of its value.
func (r *rule) isSecret(text string, match, secret span) bool {
	value := text[secret.start:secret.end]
	if getRuleSet().Allowlist.isAllowed(value, value) {
		return false
	}
	if r.Regex.isLabeled {
		if isEncodedChecksum(text[:secret.start], value) {
			return false
		}
		assignment := parseAssignment(text[:secret.start], value)
		if assignment.isCertainSecret() {
			return true // gitleaks' entropy threshold and stop words would miss some
		}
		if !assignment.isPossibleSecret() {
			return false
		}
	}
	switch r.ID {
	case "http-credential", "curl-auth-header", "vault-service-token", "square-access-token":
		if !isRandom(value) {
			return false // the format also matches words and identifiers
		}
	case "sourcegraph-access-token":
		if isDigest(value) {
			return false // the format also matches a commit hash
		}
	case "curl-auth-user":
		if _, password, _ := strings.Cut(value, ":"); isRandom(password) && !isPlaceholder(password) {
			return true // the allowlist would treat any password that starts with "x" as a placeholder
		}
	}
	if r.Entropy != 0 && computeEntropy(value) <= r.Entropy {
		return false
	}
	// The allowlists expect the match to include the start of the word that contains the keyword.
	const maxPrefixBytes = 50
	start := match.start
	for start > max(match.start-maxPrefixBytes, 0) && isNameByte(text[start-1]) {
		start--
	}
	return !slices.ContainsFunc(r.Allowlists, func(list allowlist) bool {
		return list.isAllowed(value, text[start:match.end])
	})
}

// isAllowed reports whether the allowlist exempts secret, which a rule found within match.
func (a allowlist) isAllowed(secret, match string) bool {
	target := secret
	switch {
	case a.Condition == "AND" && len(a.Paths) > 0, a.RegexTarget == "line":
		return false // these apply only to source files
	case a.RegexTarget == "match":
		target = match
	}
	lowerSecret := strings.ToLower(secret)
	isInSecret := func(stopword string) bool { return strings.Contains(lowerSecret, stopword) }
	matchesTarget := func(allowed pattern) bool { return allowed.getRegexp().MatchString(target) }
	return slices.ContainsFunc(a.Stopwords, isInSecret) || slices.ContainsFunc(a.Regexes, matchesTarget)
}

// computeEntropy returns the Shannon entropy of text in bits per byte.
func computeEntropy(text string) float64 {
	var counts [256]float64
	for index := range len(text) {
		counts[text[index]]++
	}
	bits := 0.0
	for _, count := range counts {
		if count > 0 {
			probability := count / float64(len(text))
			bits -= probability * math.Log2(probability)
		}
	}
	return bits
}
