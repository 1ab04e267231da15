package files_test

import (
	"strings"
	"testing"

	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func shareFile(t *testing.T, node *servicetest.Node, recipients ...string) string {
	t.Helper()
	params := api.ShareRequest{Name: "report.txt", Recipients: recipients}
	shared, err := node.Send(t.Context(), api.Share, params, servicetest.Request{Upload: []byte("content")})
	ledgertest.RequireNoError(t, err)
	return shared.ID.String()
}

func TestNameIsHiddenUntilFileIsGranted(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		servicetest.Connect(desk, laptop)
		fileID := shareFile(t, desk, "desk")
		failure := laptop.RequireError(api.NotFound, api.FindFile, api.FileRequest{ID: fileID})
		servicetest.AssertEqual(t, "hint", failure.Hint.Action, api.HintGrantFile)
		servicetest.AssertEqual(t, "name before the grant", laptop.Call(api.ListFiles, api.FilesRequest{})[0].Name, "")

		desk.Call(api.Grant, api.GrantRequest{ID: fileID, Recipients: []string{"laptop"}})
		file := laptop.Call(api.FindFile, api.FileRequest{ID: fileID})
		servicetest.AssertEqual(t, "name after the grant", file.Name, "report.txt")
	})
}

func TestRemovingOnlyCopyRequiresConfirmation(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		fileID := shareFile(t, node)
		node.RequireError(api.NeedsConfirmation, api.Clean, api.CleanRequest{ID: fileID})
		node.Call(api.Fetch, api.FileRequest{ID: fileID})

		node.Call(api.Clean, api.CleanRequest{ID: fileID, EvenIfOnly: true})
		node.RequireError(api.Unreachable, api.Fetch, api.FileRequest{ID: fileID})
	})
}

func TestShareRejectsInvalidNameAndUnknownRecipient(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		node.RequireError(api.Usage, api.Share, api.ShareRequest{Name: strings.Repeat("x", 1025)})
		node.RequireError(
			api.NotFound,
			api.Share,
			api.ShareRequest{Name: "report.txt", Recipients: []string{"unknown"}},
		)
	})
}
