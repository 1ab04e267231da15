package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"strings"
	"sync"
)

// bundleFiles is what `make page` builds from the directory page.
//
//go:embed bundle
var bundleFiles embed.FS

// runIDPlaceholder stands for Server.runID in document.html.
const runIDPlaceholder = "/*run*/"

// The page downloads these scripts on demand, and executes them inline, so the browser checks their hashes.
const (
	markdownScriptName = "markdown.js"
	signerScriptName   = "signer.js"
)

// document is the page with its main script and styles inlined, so that no cached resource takes part in it.
type document struct {
	html string
	// securityPolicy is the Content-Security-Policy that allows exactly the bundle's scripts and styles.
	securityPolicy string
}

var getDocument = sync.OnceValue(buildDocument)

func buildDocument() document {
	script := readBundleText("page.js")
	style := readBundleText("page.css")
	inliner := strings.NewReplacer("/*script*/", script, "/*style*/", style)
	scriptSources := []string{
		formatHashSource(script),
		formatHashSource(readBundleText(markdownScriptName)),
		formatHashSource(readBundleText(signerScriptName)),
	}
	directives := []string{
		"default-src 'none'",
		"script-src " + strings.Join(scriptSources, " "),
		"style-src " + formatHashSource(style),
		"connect-src 'self'",
		"img-src 'self' blob:",
		"manifest-src 'self'",
		"worker-src 'self'",
		"base-uri 'none'",
		"form-action 'none'",
		"frame-ancestors 'none'",
		"require-trusted-types-for 'script'",
		"trusted-types page",
	}
	return document{
		html:           inliner.Replace(readBundleText("index.html")),
		securityPolicy: strings.Join(directives, "; "),
	}
}

// readBundleText converts CRLF to LF, as a browser does before it hashes an inline element.
func readBundleText(name string) string {
	data, _ := bundleFiles.ReadFile("bundle/" + name) // Each caller names an embedded file.
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// formatHashSource returns the Content-Security-Policy source expression that allows content inline.
func formatHashSource(content string) string {
	digest := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}
