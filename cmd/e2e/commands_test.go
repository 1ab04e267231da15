package e2e

import (
	"fmt"
	"os"
	"strings"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/entry"
	"creatura/node/api"
)

func listEntries(vessel *e2etest.Vessel, flags ...string) []api.Entry {
	return e2etest.RunJSON[[]api.Entry](vessel, append([]string{"cell", "ledger"}, flags...)...)
}

// summarizeEntries formats each entry as "kind summary".
func summarizeEntries(entries []api.Entry) (lines []string) {
	for _, listed := range entries {
		lines = append(lines, strings.TrimSpace(listed.Kind+" "+listed.Summary))
	}
	return lines
}

// findSealedBody returns the subslice of export that is the sealed body of the entry entryID, or nil.
func findSealedBody(export []byte, entryID string) []byte {
	for offset := range export {
		candidate, _, err := entry.Split(export[offset:])
		if err == nil && candidate.Hash().String() == entryID {
			return candidate.Body()
		}
	}
	return nil
}

func getOwnCell(vessel *e2etest.Vessel) api.Cell {
	return e2etest.RunJSON[api.Cell](vessel, "cell", "whoami")
}

func postMessage(vessel *e2etest.Vessel, ref, text string, flags ...string) api.Posted {
	vessel.T.Helper()
	return e2etest.RunJSON[api.Posted](vessel, append([]string{"channel", "post", ref, text}, flags...)...)
}

// readMessages runs `channel read` and returns the text of each message.
func readMessages(vessel *e2etest.Vessel, ref string, flags ...string) (texts []string) {
	vessel.T.Helper()
	args := append([]string{"channel", "read", ref}, flags...)
	for _, message := range e2etest.RunJSON[[]api.Message](vessel, args...) {
		texts = append(texts, message.Text)
	}
	return texts
}

// getTeamChannel returns the row of `channel list` for the team channel, or the zero value.
func getTeamChannel(vessel *e2etest.Vessel, flags ...string) api.Channel {
	for _, channel := range e2etest.RunJSON[[]api.Channel](vessel, append([]string{"channel", "list"}, flags...)...) {
		if channel.Ref == "fleet/chats:team" {
			return channel
		}
	}
	return api.Channel{}
}

func listAttention(vessel *e2etest.Vessel, flags ...string) []api.ChannelActivity {
	return e2etest.RunJSON[[]api.ChannelActivity](vessel, append([]string{"attention"}, flags...)...)
}

// listReservations returns "glob holder" for each active reservation.
func listReservations(vessel *e2etest.Vessel) (lines []string) {
	for _, reservation := range e2etest.RunJSON[[]api.Reservation](vessel, "reservations") {
		lines = append(lines, reservation.Glob+" "+reservation.Holder.Name)
	}
	return lines
}

// listTasks returns "goal state holder" for each row of `task list`.
func listTasks(vessel *e2etest.Vessel, flags ...string) (lines []string) {
	for _, task := range e2etest.RunJSON[[]api.Task](vessel, append([]string{"task", "list"}, flags...)...) {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(task.Goal, " ", task.State, " ", task.Holder)))
	}
	return lines
}

// addTask adds a task and returns its short id.
func addTask(vessel *e2etest.Vessel, goal string, flags ...string) string {
	return e2etest.RunJSON[api.Task](vessel, append([]string{"task", "add", "--goal", goal}, flags...)...).ID.Short()
}

// shareFile writes content to the file name and shares it.
func shareFile(vessel *e2etest.Vessel, name, content string, flags ...string) api.Shared {
	vessel.T.Helper()
	writeFile(vessel, name, content)
	return e2etest.RunJSON[api.Shared](vessel, append([]string{"cell", "share", name}, flags...)...)
}

// searchKinds runs `search` and returns the kind of each hit.
func searchKinds(vessel *e2etest.Vessel, args ...string) (kinds []string) {
	for _, hit := range e2etest.RunJSON[[]api.Hit](vessel, append([]string{"search"}, args...)...) {
		kinds = append(kinds, hit.Kind)
	}
	return kinds
}

// runUnprivileged runs creatura so that file permissions apply to it even if the test runs as root.
func runUnprivileged(vessel *e2etest.Vessel, args ...string) e2etest.Result {
	if os.Getuid() != 0 {
		return vessel.TryRun(args...)
	}
	setprivArgs := append([]string{"--bounding-set=-all", "--inh-caps=-all", vessel.Binary}, args...)
	return vessel.RunCommand(vessel.NewProgramCommand("setpriv", setprivArgs...))
}

func countNodeStarts(vessel *e2etest.Vessel) int {
	return strings.Count(readFile(vessel.T, vessel.Home().LogPath()), "node started")
}
