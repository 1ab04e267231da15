package client

import (
	"context"
	"encoding/json"
)

type warningHandlerKey struct{}

// WithWarningHandler returns a context whose calls pass each of the node's warnings to onWarning, such as that it
// masked a secret in their text.
func WithWarningHandler(ctx context.Context, onWarning func(text string)) context.Context {
	return context.WithValue(ctx, warningHandlerKey{}, onWarning)
}

func reportWarning(ctx context.Context, payload []byte) {
	var text string
	if json.Unmarshal(payload, &text) == nil {
		reportWarningText(ctx, text)
	}
}

func reportWarningText(ctx context.Context, text string) {
	if onWarning, isSet := ctx.Value(warningHandlerKey{}).(func(string)); isSet {
		onWarning(text)
	}
}
