package main

import (
	"runtime/debug"
	"testing"
	"time"

	"creatura/node/api"
)

func TestSelectVersionSupersedesFirstRelease(t *testing.T) {
	vcsSettings := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}}
	const developmentBuild = baseVersion + "+0123456789ab"
	const pseudoVersion = "v9.0.1-0.20270108020000-0123456789ab"
	testCases := []struct {
		name          string
		moduleVersion string
		settings      []debug.BuildSetting
		expected      string
	}{
		{"no module version", "", nil, baseVersion},
		{"no VCS information", "(devel)", nil, baseVersion},
		{"clone without tags", "v0.0.0-20270108020000-0123456789ab", vcsSettings, developmentBuild},
		{"commit after an old tag", "v0.1.1-0.20270108020000-0123456789ab+dirty", vcsSettings, developmentBuild},
		{"release tag", "v9.0.0", vcsSettings, "v9.0.0"},
		{"commit after a release tag", pseudoVersion, vcsSettings, pseudoVersion},
	}
	firstRelease := api.Build{Version: "v0.1.0", ModifiedAt: time.Now()}
	for _, testCase := range testCases {
		t.Run(testCase.name, func(t *testing.T) {
			info := &debug.BuildInfo{Main: debug.Module{Version: testCase.moduleVersion}, Settings: testCase.settings}
			actual := selectVersion(info)
			if actual != testCase.expected {
				t.Errorf("version is %q, expected %q", actual, testCase.expected)
			}
			if build := (api.Build{Version: actual}); !build.IsNewerThan(firstRelease) {
				t.Errorf("version %q does not replace a node of version %s", actual, firstRelease.Version)
			}
		})
	}
}
