package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"creatura/cmd/internal/hosts"
	"creatura/node/api"
)

// findShellSession returns the agent session in whose shell the command runs, or the zero Actor.
func findShellSession(ctx context.Context, env *environment) api.Actor {
	var candidates []api.Actor
	for _, session := range hosts.ListShellSessions() {
		candidates = append(candidates, api.Actor{Tool: session.Tool, Session: session.ID})
	}
	return env.client.FindShellSession(ctx, candidates)
}

func isAgentShell(ctx context.Context, env *environment) bool {
	if len(hosts.ListShellSessions()) > 0 {
		return true
	}
	ancestor, _ := env.client.FindAncestorSession(ctx) // The caller's next call reports the same error.
	return ancestor.Session != ""
}

// actorFlag is the --session flag of a command that acts as either the cell's person or a worker.
type actorFlag struct {
	session string
	flag    *pflag.Flag
}

func (f *actorFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.session, "session", "",
		"act as the worker with this session `id` or handle (default: the calling agent, or else you)")
	f.flag = cmd.Flags().Lookup("session")
}

// resolve returns the actor. An explicitly empty --session selects the person, even in an agent's shell.
func (f *actorFlag) resolve(ctx context.Context, env *environment) api.Actor {
	if f.flag.Changed {
		return api.Actor{Session: f.session}
	}
	return findShellSession(ctx, env)
}

// resolveRepo returns the working directory's repository if repo is empty or names it, and otherwise repo.
func resolveRepo(ctx context.Context, env *environment, repo string) (string, error) {
	location, err := env.client.LocateDirectory(ctx, ".", repo)
	if err != nil {
		return "", err
	}
	if repo == "" || location.MatchesRepo {
		return location.Repo, nil
	}
	return repo, nil
}

// repoFilterFlag is the --repo flag of a listing.
type repoFilterFlag struct{ repo string }

func (f *repoFilterFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.repo, "repo", "", "filter by `repository`: a name, a URL, or . for the current one")
}

// resolve replaces "." with the working directory's repository.
func (f *repoFilterFlag) resolve(ctx context.Context, env *environment) (string, error) {
	if f.repo != "." {
		return f.repo, nil
	}
	repo, err := resolveRepo(ctx, env, "")
	if err != nil {
		return "", err
	}
	if repo == "" {
		return "", api.Errorf(api.Usage, "the current directory is in no repository; pass a name to --repo")
	}
	return repo, nil
}
