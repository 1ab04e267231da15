package entry

// RedactedText replaces free text that a redaction erased.
const RedactedText = "[redacted]"

// Redactable is content that has an effect apart from its free text. A redaction erases the text and keeps the effect.
type Redactable interface {
	Content
	EraseText()
}

// EraseText erases the free text of content in place and returns it. It returns nil unless content is Redactable.
func EraseText(content Content) Content {
	redactable, ok := content.(Redactable)
	if !ok {
		return nil
	}
	redactable.EraseText()
	return redactable
}

// RedactText replaces text with RedactedText, unless it is empty.
func RedactText(text *string) {
	if *text != "" {
		*text = RedactedText
	}
}
