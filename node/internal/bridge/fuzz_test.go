package bridge

import (
	"html"
	"strings"
	"testing"
)

func FuzzPostsQuoteAndKeepTheText(f *testing.F) {
	f.Add("desk\n<!here>", "a &amp; <!channel>\r\nlaptop:\u2028b", uint8(0))
	f.Add("desk", "&&&&&&&&😀", uint8(255))
	f.Fuzz(func(t *testing.T, heading, text string, repeatCount uint8) {
		text = strings.Repeat(strings.ToValidUTF8(text, ""), 1+int(repeatCount))
		var posted strings.Builder
		for _, post := range formatPosts(heading, text) {
			const slackMaxBytes = 4000
			if len(post) > slackMaxBytes || strings.ContainsAny(post, "<>") {
				t.Errorf("the post %q is too long or has markup", post)
			}
			for _, line := range strings.FieldsFunc(post, isLineBreak)[1:] {
				content, isQuoted := strings.CutPrefix(line, "│ ")
				if !isQuoted {
					t.Errorf("the line %q is not quoted", line)
				}
				posted.WriteString(html.UnescapeString(content))
			}
		}
		if expected := strings.Join(strings.FieldsFunc(text, isLineBreak), ""); posted.String() != expected {
			t.Errorf("the posts have %q, expected %q", &posted, expected)
		}
	})
}
