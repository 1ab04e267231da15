package main

import (
	"fmt"
	"runtime/debug"

	"golang.org/x/mod/semver"
)

// baseVersion is that of the newest section of CHANGELOG.md, and the lowest version that a build
// reports. A client replaces only a node of a lower version, and the go command stamps "(devel)" without VCS
// information, v0.0.0-... in a clone without tags, and v0.1.1-... after the tag v0.1.0.
const baseVersion = "v0.2.0"

// versionOverride is set by the release build, with -ldflags "-X main.versionOverride=VERSION".
var versionOverride string

func getVersion() string {
	if versionOverride != "" {
		return versionOverride
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return baseVersion
	}
	return selectVersion(info)
}

// selectVersion returns the stamped module version unless that is below baseVersion. In that case the commit
// becomes build metadata, which comparisons ignore, so development builds are ordered by modification time.
func selectVersion(info *debug.BuildInfo) string {
	if semver.Compare(info.Main.Version, baseVersion) >= 0 {
		return info.Main.Version
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%s+%.12s", baseVersion, setting.Value)
		}
	}
	return baseVersion
}
