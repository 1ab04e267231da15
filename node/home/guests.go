package home

import (
	"os"
	"path/filepath"
	"slices"

	"creatura/ledger/id"
)

// guestsDirectory has a home for each invite that made this computer a guest in another fleet.
const guestsDirectory = "guest"

// CreateGuestHome returns the home for the guest invite inviteID, with a copy of the settings of h.
func (h Home) CreateGuestHome(inviteID id.Hash) (Home, error) {
	directory := filepath.Join(h.joinPath(guestsDirectory), inviteID.Short())
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return "", err
	}
	return Home(directory), h.copySettings(directory)
}

// ListGuestHomes returns the homes of this computer's guest cells.
func (h Home) ListGuestHomes() []Home {
	entries, _ := os.ReadDir(h.joinPath(guestsDirectory)) // The directory is usually missing.
	var homes []Home
	for _, entry := range entries {
		homes = append(homes, Home(filepath.Join(h.joinPath(guestsDirectory), entry.Name())))
	}
	return slices.DeleteFunc(homes, func(guestHome Home) bool { return !guestHome.HasCell() })
}

// ArchiveGuestHome moves guestHome, whose node must not be running, out of ListGuestHomes.
func (h Home) ArchiveGuestHome(guestHome Home) error {
	directory := h.joinPath(previousDirectory)
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	return Home(filepath.Dir(string(guestHome))).moveToDirectory(filepath.Base(string(guestHome)), directory)
}

// GuestConfirmationsPath returns the file that lists the guests that have accepted a rotated owner key.
func (h Home) GuestConfirmationsPath() string { return h.joinPath("confirmed.json") }
