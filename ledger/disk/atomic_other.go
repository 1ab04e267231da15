//go:build !linux

package disk

import (
	"errors"
	"os"
)

func createUnnamedFile(string) (*os.File, error)       { return nil, errors.ErrUnsupported }
func linkUnnamedFile(*os.File, string) (string, error) { return "", errors.ErrUnsupported }
