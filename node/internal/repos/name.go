package repos

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"creatura/node/checkout"
	"creatura/node/scrub"
)

const (
	// overrideKey is the git setting that overrides the repository name derived from the remote.
	overrideKey = "creatura.repo"
	// maxCloneDepth bounds a chain of local clones of clones.
	maxCloneDepth = 8
	configTimeout = 2 * time.Second
)

// repositoryInfo is what a repository's git configuration determines.
type repositoryInfo struct {
	name string
	// isOverridden is set if name comes from overrideKey.
	isOverridden bool
	// directoryName is the name that the repository would have without a remote.
	directoryName string
	// configuredName comes from the remote's URL before any insteadOf rule applies. Format 1 stored that name.
	configuredName string
	// configPath is the repository's configuration file, and originConfigPath that of the first repository in a
	// chain of local clones.
	configPath, originConfigPath string
	isShallow                    bool
}

// gitConfig is the settings that determine a repository's name.
type gitConfig struct {
	nameOverride string
	// remoteName and remoteURL are those of origin, or else of the first remote.
	remoteName, remoteURL string
}

// DeriveRepoName returns the repository name for remoteURL, without credentials. A local path is only trimmed.
func DeriveRepoName(remoteURL string) string {
	if _, isLocal := checkout.ParseLocalPath(remoteURL); isLocal {
		return checkout.NormalizeRemote(remoteURL)
	}
	// Masking comes first, because some credentials cannot be recognized in lower case.
	return checkout.NormalizeRemote(scrub.MaskRemoteURL(remoteURL))
}

// inspectRepository gives every worktree and local clone of a repository the same name: the override, or else the name
// of the remote at the end of the chain of clones, or else the name of the last directory in that chain.
func inspectRepository(ctx context.Context, gitDirectory string, remainingDepth int) repositoryInfo {
	ctx, cancel := context.WithTimeout(ctx, configTimeout)
	defer cancel()
	commonDirectory, isShallow := readLayout(ctx, gitDirectory)
	rootDirectory := commonDirectory
	if filepath.Base(commonDirectory) == ".git" {
		rootDirectory = filepath.Dir(commonDirectory)
	}
	info := repositoryInfo{
		directoryName: strings.TrimSuffix(filepath.Base(rootDirectory), ".git"),
		configPath:    filepath.Join(commonDirectory, "config"),
		isShallow:     isShallow,
	}

	config := readConfig(ctx, gitDirectory)
	remoteURL := resolveRemoteURL(ctx, gitDirectory, config)
	localPath, isLocal := checkout.ParseLocalPath(remoteURL)
	switch {
	case config.nameOverride != "":
		info.name = DeriveRepoName(config.nameOverride)
		info.isOverridden = true
	case remoteURL == "" || remainingDepth == 0:
		info.name = info.directoryName
	case isLocal:
		originPath := checkout.JoinAbsolute(rootDirectory, localPath)
		originGitDirectory := cmp.Or(checkout.FindGitDirectory(originPath), originPath) // The origin may be bare.
		origin := inspectRepository(ctx, originGitDirectory, remainingDepth-1)
		info.name = origin.name
		info.originConfigPath = cmp.Or(origin.originConfigPath, origin.configPath)
	default:
		info.name = DeriveRepoName(remoteURL)
	}
	info.name = scrub.MaskSecrets(info.name)

	info.configuredName = info.name
	if _, isLocal := checkout.ParseLocalPath(config.remoteURL); !isLocal && !info.isOverridden {
		info.configuredName = DeriveRepoName(config.remoteURL)
	}
	return info
}

// readLayout returns the git directory that all worktrees share, or gitDirectory if git fails.
func readLayout(ctx context.Context, gitDirectory string) (commonDirectory string, isShallow bool) {
	output, err := checkout.RunGit(ctx, gitDirectory, "rev-parse", "--is-shallow-repository", "--git-common-dir")
	if err != nil {
		return gitDirectory, false
	}
	shallowLine, pathLine, _ := strings.Cut(output, "\n")
	return filepath.Clean(pathLine), shallowLine == "true"
}

func readConfig(ctx context.Context, gitDirectory string) gitConfig {
	pattern := `^(remote\..*\.url|` + regexp.QuoteMeta(overrideKey) + `)$`
	output, _ := checkout.RunGit(ctx, gitDirectory, "config", "--null", "--get-regexp", pattern) // No match exits 1.
	var config gitConfig
	for setting := range strings.SplitSeq(output, "\x00") {
		key, value, _ := strings.Cut(setting, "\n")
		if key == overrideKey {
			config.nameOverride = value
			continue
		}
		remoteName := strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")
		if config.remoteName == "" || (remoteName == "origin" && config.remoteName != "origin") {
			config.remoteName = remoteName
			config.remoteURL = value
		}
	}
	return config
}

// resolveRemoteURL applies the insteadOf rules to the remote's URL. It returns the configured URL if git fails.
func resolveRemoteURL(ctx context.Context, gitDirectory string, config gitConfig) string {
	if config.remoteName == "" {
		return config.remoteURL
	}
	rewrittenURL, err := checkout.RunGit(ctx, gitDirectory, "remote", "get-url", "--", config.remoteName)
	if err != nil {
		return config.remoteURL
	}
	return rewrittenURL
}
