package archive

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"creatura/artifacts/outbound"
	"creatura/ledger/ledgertest"
)

var requireNoError = ledgertest.RequireNoError

func newFileHeader(name string) tar.Header { return tar.Header{Name: name, Typeflag: tar.TypeReg} }

func newLinkHeader(name, target string) tar.Header {
	return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
}

func TestUnpackRejectsUnsafeEntries(t *testing.T) {
	parentDirectory := t.TempDir()
	outsidePath := filepath.Join(parentDirectory, "outside")
	requireNoError(t, os.WriteFile(outsidePath, []byte("original"), 0o600))
	for name, headers := range map[string][]tar.Header{
		"parent path":         {newFileHeader("../outside")},
		"nested parent path":  {newFileHeader("a/../../new")},
		"absolute path":       {newFileHeader(outsidePath)},
		"file under a link":   {newLinkHeader("up", ".."), newFileHeader("up/outside")},
		"file over a link":    {newLinkHeader("v", "../outside"), newFileHeader("v")},
		"link to parent":      {newLinkHeader("v", "../outside")},
		"absolute link":       {newLinkHeader("v", outsidePath)},
		"link through a link": {newLinkHeader("here", "."), newLinkHeader("v", "here/../outside")},
		"link under a link":   {newLinkHeader("here", "."), newLinkHeader("here/v", "../outside")},
		"hard link":           {{Name: "v", Linkname: "../outside", Typeflag: tar.TypeLink}},
		"device":              {{Name: "v", Typeflag: tar.TypeChar}},
		"duplicate name":      {newFileHeader("a"), newFileHeader("a")},
	} {
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		for _, header := range headers {
			requireNoError(t, writer.WriteHeader(&header))
		}
		requireNoError(t, writer.Close())
		targetDirectory := filepath.Join(parentDirectory, "target")
		requireNoError(t, os.Mkdir(targetDirectory, 0o700))
		if err := Unpack(&archive, uint64(archive.Len()), targetDirectory); err == nil {
			t.Errorf("%s: Unpack succeeded", name)
		}
		requireNoError(t, os.RemoveAll(targetDirectory))

		content, err := os.ReadFile(outsidePath)
		requireNoError(t, err)
		entries, err := os.ReadDir(parentDirectory)
		requireNoError(t, err)
		if string(content) != "original" || len(entries) != 1 {
			t.Errorf("%s: Unpack wrote outside the target: content %q, entries %v", name, content, entries)
		}
	}
}

func TestPackOmitsLinksOutsideDirectory(t *testing.T) {
	sourceDirectory := t.TempDir()
	requireNoError(t, os.MkdirAll(filepath.Join(sourceDirectory, "bin/empty"), 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(sourceDirectory, "bin/run"), []byte("#!/bin/sh"), 0o700))
	links := map[string]string{"inside": "bin/run", "bin/up": "../inside", "outside": os.DevNull, "above": ".."}
	for name, target := range links {
		requireNoError(t, os.Symlink(target, filepath.Join(sourceDirectory, name)))
	}
	tree, err := outbound.New(t.TempDir(), func(string) bool { return false }).NewTree(sourceDirectory, nil)
	requireNoError(t, err)
	var archive bytes.Buffer
	requireNoError(t, Pack(sourceDirectory, &archive, tree))
	var omittedPaths []string
	for _, omission := range tree.Omissions() {
		omittedPaths = append(omittedPaths, omission.Path)
	}
	if expected := []string{"above", "outside"}; !slices.Equal(omittedPaths, expected) {
		t.Errorf("omitted paths = %q, expected %q", omittedPaths, expected)
	}

	targetDirectory := t.TempDir()
	requireNoError(t, Unpack(&archive, uint64(archive.Len()), targetDirectory))
	info, err := os.Stat(filepath.Join(targetDirectory, "bin/up"))
	requireNoError(t, err)
	if info.Mode()&0o100 == 0 {
		t.Errorf("mode = %v, expected an executable file", info.Mode())
	}
	_, err = os.Stat(filepath.Join(targetDirectory, "bin/empty"))
	requireNoError(t, err)
}

func FuzzUnpack(f *testing.F) {
	f.Add("a/b", "../c", "a/b/d")
	f.Add("a", ".", "a/a/../x")
	f.Fuzz(func(t *testing.T, linkName, linkTarget, fileName string) {
		// The target is two levels deep, so these bounds keep any escape within the temporary directory.
		if strings.Count(linkName+linkTarget+fileName, "..") > 2 || filepath.IsAbs(linkTarget) {
			return
		}
		parentDirectory := filepath.Join(t.TempDir(), "parent")
		targetDirectory := filepath.Join(parentDirectory, "target")
		requireNoError(t, os.MkdirAll(targetDirectory, 0o700))
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		for _, header := range []tar.Header{newLinkHeader(linkName, linkTarget), {Name: fileName}} {
			_ = writer.WriteHeader(&header) // An invalid header yields a shorter archive, which is also a test case.
		}
		_ = writer.Close()
		_ = Unpack(&archive, uint64(archive.Len()), targetDirectory)
		if entries, _ := os.ReadDir(parentDirectory); len(entries) != 1 {
			t.Fatalf("Unpack wrote outside the target: %v", entries)
		}
	})
}
