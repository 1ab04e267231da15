package outbound

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"creatura/ledger/reservations"
)

// credentialPaths are directories that contain a tool's credentials under any file name, and credential files whose
// base name alone is ordinary.
var credentialPaths = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store", ".config/gh", ".config/gcloud", ".config/sops/age",
	".config/github-copilot", ".local/share/keyrings", ".docker/config.json", ".cargo/credentials.toml",
	".codex/auth.json", "opencode/auth.json", "opencode/mcp-auth.json",
}

// credentialPatterns match the lower-case base names of credential files, in the syntax of path.Match.
var credentialPatterns = []string{
	// Environments
	"*.env", ".env.*", ".env-*", ".env_*", ".envrc", ".envrc.*", ".flaskenv", ".dev.vars", ".dev.vars.*",
	"env.local", "env.*.local", "env.dev", "env.development", "env.staging", "env.prod", "env.production",
	// Keys
	"*.key", "*.p8", "*.pk8", "*.pkcs8", "*.p12", "*.pkcs12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.ppk",
	"*.keytab", "*key*.der", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "secring.gpg",
	// Logins
	".netrc", "_netrc", ".authinfo", ".pgpass", ".my.cnf", ".git-credentials", ".pypirc", ".htpasswd", ".vault-token",
	".s3cfg", ".boto", ".dockercfg", "kubeconfig", "*.kubeconfig", "*.creds", "credentials", "credentials.json",
	".credentials.json", "oauth_creds.json", "mcp-oauth-tokens*.json", "client_secret*.json", ".claude.json*",
	// Settings
	"*.tfstate", "*.tfvars", "*.tfvars.json", ".terraformrc", "terraform.rc", "credentials.tfrc.json",
	"local.settings.json", "local_settings.py", "key.properties", "keystore.properties", ".secrets", "*.secret",
	"secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml",
	"secrets.*.json", "secrets.*.yaml", "secrets.*.yml", "secrets.*.toml",
	// Command histories
	".*_history", "fish_history",
}

// foldPath returns an absolute path in lower case, composed and with slashes.
func foldPath(absolutePath string) string {
	return reservations.FoldPath(filepath.ToSlash(absolutePath))
}

// hasPathSuffix reports whether the last elements of foldedPath are one of suffixes.
func hasPathSuffix(foldedPath string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool {
		parent, isMatch := strings.CutSuffix(foldedPath, suffix)
		return isMatch && strings.HasSuffix(parent, "/")
	})
}

// isCredentialName reports whether files with the slash-separated name conventionally contain credentials. Files that
// only sometimes do, such as *.pem and .npmrc, are classified by their content.
func isCredentialName(name string) bool {
	name = "/" + strings.ToLower(name)
	if hasPathSuffix(name, credentialPaths) {
		return true
	}
	base := path.Base(name)
	for _, backupSuffix := range []string{"~", ".bak", ".backup", ".old", ".orig"} {
		base = strings.TrimSuffix(base, backupSuffix)
	}
	for part := range strings.SplitSeq(base, ".") {
		if slices.Contains([]string{"example", "sample", "template", "dist", "pub"}, part) {
			return false
		}
	}
	return slices.ContainsFunc(credentialPatterns, func(pattern string) bool {
		isMatch, _ := path.Match(pattern, base) // the patterns are valid
		return isMatch
	})
}
