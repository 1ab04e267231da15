package e2e

import (
	"strings"
	"testing"
)

func TestPatchOfHomeDirectoryOmitsToolState(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	for name := range strings.FieldsSeq(`.claude.json.backup.1 .claude/projects/shop/1.jsonl .claude/history.jsonl
		.claude/unknown-cache/data .codex/sessions/1.jsonl .codex/state_5.sqlite .gemini/tmp/chats/1.json
		.local/share/opencode/opencode.db .local/state/creatura/fleet/instance copy/.claude/projects/1.jsonl
		.claude/settings.json .claude/commands/a.md .claude/skills/a/SKILL.md .codex/config.toml
		project/.claude/settings.json project/.claude/notes/a.md`) {
		writeFile(desk, name, "{}")
	}
	report, omitted := parseOutboundReport(t, runScript(desk,
		"git init -q; $C cell claim --goal dotfiles >&2; $C cell handoff --patch --reason later --json"))
	assertEqual(t, "omitted",
		omitted, ".claude.json.backup.1 .claude/history.jsonl .claude/projects .claude/unknown-cache "+
			".codex/sessions .codex/state_5.sqlite .creatura .gemini/tmp .local/share/opencode .local/state/creatura "+
			"copy/.claude/projects")
	assertEqual(t, "included files", len(report.Patch.Changes), 6)

	_, omitted = parseOutboundReport(t, desk.Run("cell", "share", ".claude", "--json"))
	assertEqual(t, "omitted of the tool's directory", omitted, "history.jsonl projects unknown-cache")
	writeFile(desk, ".codex/worktrees/shop/main.go", "package main")
	_, omitted = parseOutboundReport(t, desk.Run("cell", "share", ".codex/worktrees/shop", "--json"))
	assertEqual(t, "omitted of a worktree within it", omitted, "")
}

func TestCredentialsAreRecognizedByContent(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const line = "GET /orders 200 in 12 ms\n"
	writeFile(desk, "project/late.log", strings.Repeat(line, 30_000)+"push with "+fakeToken+"\n"+line)
	writeFile(desk, "project/clean.log", strings.Repeat(line, 30_000))
	runScript(desk, `cd project; iconv -t UTF-16 late.log > wide.log
		for key in cell owner; do grep -v -e ----- ~/.creatura/$key.key > $key.txt; done`)
	_, omitted := parseOutboundReport(t, desk.Run("cell", "share", "project", "--json"))
	assertEqual(t, "omitted", omitted, "cell.txt late.log owner.txt wide.log")
	assertFails(t, tryRunScript(desk, "cat project/owner.txt | $C cell share -"), 2, "never leave")
}

func TestShareMasksTokenInName(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	result := desk.TryRunWithInput("content", "cell", "share", "-", "--name", fakeToken+".txt", "--type",
		"text/"+fakeToken)
	assertEqual(t, "warned", strings.Contains(result.Stderr, "looks like a credential"), true)
	file := desk.ListFiles()[0]
	assertEqual(t, "label", file.Name+" "+file.Type, "[secret].txt text/[secret]")
}
