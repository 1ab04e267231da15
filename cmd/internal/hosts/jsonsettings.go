package hosts

import "creatura/cmd/internal/hosts/jsonedit"

// jsonSection is a group of values that creatura owns in a JSON settings file.
type jsonSection interface {
	// install adds or updates the section. It is idempotent.
	install(document *jsonedit.Document, plan Plan) error
	// remove deletes the section. original is the file before the first install.
	remove(document, original *jsonedit.Document)
}

// jsonSections are all of creatura's sections in one file.
type jsonSections []jsonSection

func newJSONFile(path string, sections ...jsonSection) settingsFile {
	return settingsFile{path: path, install: jsonSections(sections).install, remove: jsonSections(sections).remove}
}

// newJSONHookFile returns a file that contains hooks and, optionally, other sections.
func newJSONHookFile(path string, hooks hookSettings, otherSections ...jsonSection) settingsFile {
	file := newJSONFile(path, append([]jsonSection{hooks}, otherSections...)...)
	file.listInvocations = func(text string) []invocation {
		document, err := jsonedit.Parse(text)
		if err != nil {
			return nil
		}
		var invocations []invocation
		for _, installed := range listInstalledHooks(document, hooks.tool, "") {
			invocations = append(invocations, installed.invocation)
		}
		return invocations
	}
	file.listProcesses = hooks.listProcesses
	return file
}

func (s jsonSections) install(text string, plan Plan) (string, error) {
	document, err := jsonedit.Parse(text)
	if err != nil {
		return "", err
	}
	for _, section := range s {
		if err := section.install(document, plan); err != nil {
			return "", err
		}
	}
	return document.String(), nil
}

func (s jsonSections) remove(text, originalText string) (string, error) {
	document, err := jsonedit.Parse(text)
	if err != nil {
		return "", err
	}
	original, err := jsonedit.Parse(originalText)
	if err != nil {
		original, _ = jsonedit.Parse("") // An invalid backup counts as an empty file, which always parses.
	}
	for _, section := range s {
		section.remove(document, original)
	}
	return document.String(), nil
}

// removeAddedContainer removes the array or object at path if it is empty and original does not have it.
func removeAddedContainer(document, original *jsonedit.Document, path ...string) {
	if original.Find(path...) == nil {
		document.RemoveIfEmpty(path...)
	}
}

// serverSettings is the section that registers creatura's MCP server: {key: {"creatura": FIELDS}}.
type serverSettings struct {
	key        string
	listFields func(Plan) []serverField
}

type serverField struct {
	name  string
	value any
}

// newMCPServers returns the section in the "mcpServers" format that most tools use.
func newMCPServers(tool string) serverSettings {
	listFields := func(plan Plan) []serverField {
		return []serverField{{"command", plan.Program}, {"args", plan.buildServerArgs(tool)}}
	}
	return serverSettings{key: "mcpServers", listFields: listFields}
}

// install sets each field separately, to keep the fields that the user or the tool added.
func (s serverSettings) install(document *jsonedit.Document, plan Plan) error {
	for _, field := range s.listFields(plan) {
		if err := document.Set(field.value, s.key, serverName, field.name); err != nil {
			return err
		}
	}
	return nil
}

func (s serverSettings) remove(document, original *jsonedit.Document) {
	if document.Find(s.key, serverName) != nil {
		document.RemoveMember(s.key, serverName)
		removeAddedContainer(document, original, s.key)
	}
}
