package history

import (
	"bytes"
	"sync"
)

// isBulkKey reports whether the string under key can be as long as a file or a command's output.
func isBulkKey(key []byte) bool {
	switch string(key) {
	case "content", "text", "thinking", "signature", "stdout", "stderr", "output", "originalFile", "data", "base64":
		return true
	}
	return false
}

// appendAbridged appends line to buffer, with an empty string in place of each one that directly follows a bulk key.
// It returns false if such a string is invalid. Otherwise the result is valid JSON if and only if line is, because in
// valid JSON the bytes KEY":" end with the opening quote of a string.
func appendAbridged(buffer, line []byte) ([]byte, bool) {
	copiedBytes := 0
	for offset := 0; ; {
		colonIndex := bytes.IndexByte(line[offset:], ':')
		if colonIndex < 0 {
			return append(buffer, line[copiedBytes:]...), true
		}
		beforeColon := line[:offset+colonIndex]
		offset += colonIndex + 1
		beforeQuote, isAfterString := bytes.CutSuffix(beforeColon, []byte{'"'})
		if !isAfterString || offset == len(line) || line[offset] != '"' {
			continue
		}
		if !isBulkKey(beforeQuote[bytes.LastIndexByte(beforeQuote, '"')+1:]) {
			continue
		}
		offset++
		contentBytes := findStringEnd(line[offset:])
		if contentBytes < 0 {
			return buffer, false
		}
		buffer = append(buffer, line[copiedBytes:offset]...)
		offset += contentBytes
		copiedBytes = offset
	}
}

// The states of the automaton that validates the content of a JSON string. Each is the bit offset of its successor in
// an element of getStringTransitions, so that a step is one shift. Source code has an escape every few bytes, at which
// a loop with branches would mispredict.
const (
	stateInvalid uint64 = iota * stateBits
	stateClosed
	stateText
	stateEscape
	// stateFirstHexDigit is followed by one state for each other digit of a \u escape.
	stateFirstHexDigit
	stateLastHexDigit = stateFirstHexDigit + 3*stateBits

	stateBits = 6
	stateMask = 1<<stateBits - 1
)

// getStringTransitions returns, for each byte, the successors of all states.
var getStringTransitions = sync.OnceValue(func() *[256]uint64 {
	var transitions [256]uint64
	for character := range transitions {
		for state := stateInvalid; state <= stateLastHexDigit; state += stateBits {
			transitions[character] |= getNextState(state, byte(character)) << state
		}
	}
	return &transitions
})

func getNextState(state uint64, character byte) uint64 {
	isAnyOf := func(characters string) bool { return bytes.IndexByte([]byte(characters), character) >= 0 }
	isHexDigit := isAnyOf("0123456789abcdefABCDEF")
	switch {
	case state == stateClosed, state == stateText && character == '"':
		return stateClosed
	case state == stateText && character == '\\':
		return stateEscape
	case state == stateText && character >= ' ',
		state == stateEscape && isAnyOf(`"\/bfnrt`),
		state == stateLastHexDigit && isHexDigit:
		return stateText
	case state == stateEscape && character == 'u':
		return stateFirstHexDigit
	case state >= stateFirstHexDigit && isHexDigit:
		return state + stateBits
	}
	return stateInvalid
}

// findStringEnd returns the index of the closing quote in text, which follows an opening one. It returns -1 if the
// string is invalid or unterminated.
func findStringEnd(text []byte) int {
	const blockBytes = 8
	transitions := getStringTransitions()
	state := stateText
	offset := 0
	for ; offset+blockBytes <= len(text); offset += blockBytes {
		block := (*[blockBytes]byte)(text[offset:])
		next := transitions[block[0]] >> (state & stateMask)
		next = transitions[block[1]] >> (next & stateMask)
		next = transitions[block[2]] >> (next & stateMask)
		next = transitions[block[3]] >> (next & stateMask)
		next = transitions[block[4]] >> (next & stateMask)
		next = transitions[block[5]] >> (next & stateMask)
		next = transitions[block[6]] >> (next & stateMask)
		next = transitions[block[7]] >> (next & stateMask)
		if next&stateMask <= stateClosed {
			break
		}
		state = next
	}
	for ; offset < len(text) && state&stateMask != stateInvalid; offset++ {
		state = transitions[text[offset]] >> (state & stateMask)
		if state&stateMask == stateClosed {
			return offset
		}
	}
	return -1
}
