package scrub

import (
	"slices"
	"strings"
)

// commonSuccessors lists, for each letter from a to z, the letters that often follow it within a word of English or
// of source code. These 280 of the 676 pairs make up 97% of the pairs in a sample of Go modules.
var commonSuccessors = [26]string{
	"bcdfgiklmnprstuvxy", "aeijlorsuy", "acehiklorstu", "adegilorsu", "abcdefgilmnpqrstvwxy", "aefilmorstu",
	"aeghilnorsu", "aeiortu", "abcdefglmnoprstvxz", "es", "aegis", "adeilostuy", "abdeilmopstu", "acdefgiklnostuvy",
	"abcdfgiklmnoprstuvw", "aehikloprstu", "u", "acdefgikmnorstuvy", "aceghiklopstuy", "acdefhilmoprstuwxy",
	"abcdefgilmnprst", "aei", "aehinors", "aceipt", "opst", "e",
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLower(c) || isUpper(c) }
func isNameByte(c byte) bool     { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

// scorePair approximates how much likelier two adjacent bytes are in a generated token than in an identifier, in bits.
func scorePair(first, second byte) int {
	const lowerCaseBit = 0x20
	switch {
	case !isAlphanumeric(first) || !isAlphanumeric(second), isDigit(first) && isDigit(second):
		return 0
	case isDigit(first) || isDigit(second):
		return 2
	case isLower(first) && isUpper(second):
		return 1
	case strings.IndexByte(commonSuccessors[(first|lowerCaseBit)-'a'], second|lowerCaseBit) >= 0:
		return -1
	}
	return 3
}

// isRandom reports whether value contains a generated token, as opposed to words, identifiers and numbers.
func isRandom(value string) bool {
	const minHexBytes = 16
	if len(value) >= minHexBytes && isHex(value) && strings.Trim(value, "0123456789") != "" {
		return computeEntropy(value) > 2
	}
	// The best-scoring substring decides, so that a readable prefix does not hide a token. Long values need more
	// evidence, because they contain more abbreviations.
	const minScore, maxScore = 8, 16
	threshold := min(max(len(value)/2, minScore), maxScore)
	hasDigit := strings.ContainsAny(value, "0123456789")
	var suffixScore, bestScore, totalScore int
	for index := 1; index < len(value); index++ {
		pairScore := scorePair(value[index-1], value[index])
		totalScore += pairScore
		suffixScore = max(suffixScore+pairScore, 0)
		bestScore = max(bestScore, suffixScore)
		if hasDigit && bestScore >= threshold {
			return true
		}
	}
	// Without digits the whole value must also score high, or an identifier with one acronym would count as a token.
	return bestScore >= threshold && totalScore >= minScore
}

func isHex(value string) bool { return strings.Trim(value, "0123456789abcdefABCDEF") == "" }

// isDigest reports whether value has the format of a commit hash, a checksum or a UUID.
func isDigest(value string) bool {
	const uuidBytes = 36
	if len(value) == uuidBytes {
		value = strings.ReplaceAll(value, "-", "")
	}
	return isHex(value)
}

// isEncodedChecksum reports whether value, which follows before, is a base64 checksum from a lock file: after
// "h1:" in go.sum and Terraform, or with its algorithm as a prefix in npm and Subresource Integrity.
func isEncodedChecksum(before, value string) bool {
	const encodedSHA256Bytes = 44
	if hasAnySuffix(before, " h1:", `"h1:`) {
		return len(value) == encodedSHA256Bytes && strings.HasSuffix(value, "=")
	}
	algorithm, _, _ := strings.Cut(value, "-")
	return slices.Contains([]string{"sha256", "sha384", "sha512"}, algorithm) && len(value) > encodedSHA256Bytes
}

// isPlaceholder reports whether value is a substitute for a secret, such as a variable, a format verb or a mask.
func isPlaceholder(value string) bool {
	switch strings.ToLower(value) {
	case "pass", "passwd", "password", "pwd", "secret", "token", "redacted", "x-oauth-basic", "%s", "%v", "%q":
		return true
	}
	if strings.Trim(value, "xX*.…") == "" {
		return true
	}
	for _, brackets := range [][2]string{{"${", "}"}, {"$(", ")"}, {"{", "}"}, {"<", ">"}, {"[", "]"}, {"%", "%"}} {
		if strings.HasPrefix(value, brackets[0]) && strings.HasSuffix(value, brackets[1]) && !isRandom(value) {
			return true
		}
	}
	const upperSnakeCase, lowerSnakeCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_", "abcdefghijklmnopqrstuvwxyz_"
	if name, isVariable := strings.CutPrefix(value, "$"); isVariable {
		return strings.Trim(name, upperSnakeCase) == "" || strings.Trim(name, lowerSnakeCase) == ""
	}
	return strings.Contains(value, "_") && strings.Trim(value, upperSnakeCase) == ""
}
