package workflow

import (
	"cmp"
	"context"

	"creatura/ledger/work"
	"creatura/node/api"
)

// findWorktree returns the first of directories that is in a clone of the claim's repository. It skips empty ones.
// If projectDirectory is set, that is the only candidate, and its worktree must contain no home.
func (r *Runner) findWorktree(
	ctx context.Context,
	claim api.Work,
	projectDirectory string,
	directories ...string,
) (work.SessionContext, error) {
	if projectDirectory != "" {
		worktree, err := r.findWorktree(ctx, claim, "", projectDirectory)
		if err == nil {
			err = r.checkIsProject(worktree.Directory)
		}
		return worktree, err
	}
	for _, directory := range directories {
		if directory == "" {
			continue
		}
		location, err := r.Client.LocateDirectory(ctx, directory, claim.Repo)
		if err != nil {
			return work.SessionContext{}, err
		}
		if location.MatchesRepo || (claim.Repo == "" && location.Repo != "") {
			return location.SessionContext, nil
		}
	}
	const format = "claim %s is about %s; run this in a clone of that"
	repo := cmp.Or(claim.Repo, "a git repository")
	return work.SessionContext{}, api.Errorf(api.Usage, format, claim.Claim.Short(), repo)
}

// getLocalDirectory returns the claim's directory if that is on this computer, and otherwise an empty string.
func (r *Runner) getLocalDirectory(claim api.Work) string {
	self, err := r.Home.DescribeCell()
	if err != nil || self.Vessel != claim.Vessel {
		return ""
	}
	return claim.Directory
}
