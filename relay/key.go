package relay

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/libp2p/go-libp2p/core/crypto"

	"creatura/ledger/codec"
	"creatura/ledger/disk"
)

const keyArmorLabel = "HUB PRIVATE KEY"

// LoadKey reads the hub's transport key from path. If the file does not exist, it generates a key and writes it there.
func LoadKey(path string) (crypto.PrivKey, error) {
	key, err := readKeyFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return createKeyFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the hub's key from %s: %w", path, err)
	}
	return key, nil
}

func readKeyFile(path string) (crypto.PrivKey, error) {
	armored, err := codec.ReadTextFile(path)
	if err != nil {
		return nil, err
	}
	encoded, err := codec.Dearmor(keyArmorLabel, armored)
	if err != nil {
		return nil, err
	}
	return crypto.UnmarshalPrivateKey(encoded)
}

func createKeyFile(path string) (crypto.PrivKey, error) {
	key, _, err := crypto.GenerateEd25519Key(rand.Reader)
	if err != nil {
		return nil, err
	}
	encoded, err := crypto.MarshalPrivateKey(key)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := disk.WriteFile(path, []byte(codec.Armor(keyArmorLabel, encoded)), 0o600); err != nil {
		return nil, err
	}
	return key, nil
}
