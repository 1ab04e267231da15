package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			vessel := newVessel(t, "desk")
			path := "PATH=" + filepath.Dir(binaryPath) + ":/usr/bin:/bin"
			env.Vars = slices.Concat(vessel.Env, []string{path, "WORK=" + env.WorkDir})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE COMMAND… is exec with an assertion on the exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec(args[1], args[2:]...)
				if fmt.Sprint(err) != "exit status "+args[0] {
					ts.Fatalf("the command returned %v, expected exit status %s", err, args[0])
				}
			},
		},
	})
}
