package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"creatura/cmd/internal/hosts"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// listTools keeps descriptions short, because they occupy every agent's context.
func listTools() []tool {
	return []tool{
		newTool(
			"who",
			readOnly,
			runWho,
			"Before you start: who works on what, hand-offs, warnings and reserved paths. This repository, unless all is set.",
		),
		newTool("show", readOnly, runShow, "Before you continue a claim or task, read its history."),
		newTool("goal", readWrite, runGoal, "When you begin new work, state it in one line."),
		newTool(
			"progress",
			readWrite,
			runProgress,
			"Report a milestone. Set blocked if you cannot go on; your user is told.",
		),
		newTool(
			"handoff",
			readWrite,
			runHandOff,
			"When you must stop unfinished, pass on your claim and your changes.",
		),
		newTool("resume", readWrite, runResume, "Continue a handed-off claim. Applies its patch here."),
		newTool("release", readWrite, runRelease, "When your goal or task is finished, give evidence."),
		newTool("warn", readWrite, runWarn, "When something is broken for everyone, warn them for a day."),
		newTool(
			"reserve",
			readWrite,
			runReserve,
			"Before a large change, ask others not to edit paths until you finish.",
		),
		newTool("tasks", readWrite, runTasks, "Find work or leave some for others. Take an attempted task by id."),
		newTool(
			"read",
			readOnly,
			runRead,
			"Read a channel's unread messages, or else its newest. Without one, list channels.",
		),
		newTool("post", readWrite, runPost, "Ask or tell others, as in team. @name mentions someone."),
		newTool("wait", readOnly, runWait, "After you ask, wait for a new message."),
		newTool("notes", readWrite, runNotes, "List or read lasting shared notes. With text, write one."),
		newTool("share", readWrite, runShare, "Send a file of this project to other computers."),
		newTool("fetch", readWrite, runFetch, "Save a shared file in this project. Without an id, list files."),
	}
}

// accessMode states whether a tool appends to the ledger. No tool deletes data or reaches outside the fleet.
type accessMode int

const (
	readOnly accessMode = iota
	readWrite
)

type tool struct {
	definition *sdk.Tool
	schema     *jsonschema.Schema
	run        func(ctx context.Context, call *toolCall, rawArgs json.RawMessage) error
}

// newTool derives the input schema from Args.
func newTool[Args any](
	name string, mode accessMode, run func(context.Context, *toolCall, Args) error, description string,
) tool {
	schema := buildSchema[Args]()
	annotations := &sdk.ToolAnnotations{ReadOnlyHint: mode == readOnly}
	if mode == readWrite {
		annotations.DestructiveHint = new(false)
		annotations.OpenWorldHint = new(false)
	}
	return tool{
		definition: &sdk.Tool{Name: name, Description: description, InputSchema: schema, Annotations: annotations},
		schema:     schema,
		run: func(ctx context.Context, call *toolCall, rawArgs json.RawMessage) error {
			var args Args
			if err := json.Unmarshal(rawArgs, &args); err != nil {
				return fmt.Errorf("the arguments do not match the tool's schema: %w", err)
			}
			return run(ctx, call, args)
		},
	}
}

func buildSchema[Args any]() *jsonschema.Schema {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(err) // Args is a type of this package, so this is a programming error.
	}
	schema.AdditionalProperties = nil
	for _, property := range schema.Properties {
		// Gemini's API rejects a list of types, such as ["null", "array"].
		if len(property.Types) > 0 {
			property.Type = property.Types[len(property.Types)-1]
			property.Types = nil
		}
	}
	return schema
}

// validateArgs rejects unknown and missing arguments.
func (t tool) validateArgs(rawArgs json.RawMessage) error {
	var args map[string]json.RawMessage
	if err := json.Unmarshal(rawArgs, &args); err != nil {
		return fmt.Errorf("the arguments are not an object: %w", err)
	}
	for name := range args {
		if t.schema.Properties[name] == nil && name != hosts.SessionArgumentName {
			validNames := slices.Sorted(maps.Keys(t.schema.Properties))
			return fmt.Errorf("there is no argument %.40q; there are: %s", name, strings.Join(validNames, ", "))
		}
	}
	for _, name := range t.schema.Required {
		if args[name] == nil {
			return fmt.Errorf("the argument %s is missing", name)
		}
	}
	return nil
}
