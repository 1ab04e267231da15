package socket

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"creatura/ledger/disk"
	"creatura/node/process"
)

var errStalePipeFile = errors.New("the process that created the pipe has exited")

// pipeFile is the content of the file at a listener's path. All users share one namespace of pipes, and can list it,
// so a name is unpredictable before it is created, and is not dialed after its creator has exited.
type pipeFile struct {
	Nonce  string     `json:"nonce"`
	Server process.ID `json:"server"`
}

// publishPipe calls createPipe with a new name, and then records that name at path.
func publishPipe(path string, createPipe func(name string) error) error {
	// The file is written in place, because a rename fails while a client has it open.
	var file *os.File
	err := disk.RetryWhileInUse(func() (err error) {
		file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	defer file.Close()
	content := pipeFile{Nonce: rand.Text(), Server: process.Identify(os.Getpid())}
	name, err := derivePipeName(file, content.Nonce)
	if err != nil {
		return err
	}
	if err := createPipe(name); err != nil {
		return err
	}
	return json.NewEncoder(file).Encode(content)
}

func readPipeName(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var content pipeFile
	if err := json.NewDecoder(file).Decode(&content); err != nil {
		return "", fmt.Errorf("decoding %s: %w", path, err)
	}
	if content.Server.CheckLiveness(time.Now()) == process.Exited {
		return "", errStalePipeFile
	}
	return derivePipeName(file, content.Nonce)
}

// derivePipeName includes the ID of file, so that every spelling of its path gives the same pipe, and a copy of a home
// does not reach the node of the original.
func derivePipeName(file *os.File, nonce string) (string, error) {
	fileID, err := disk.ReadFileID(file)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`\\.\pipe\creatura-%s-%s`, fileID, nonce), nil
}
