package patch

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
)

// The format is that of gitformat-bundle(5). `git bundle create` needs refs, and a ref cannot name an object that is
// only in the scratch object store, so the header is written here.
const (
	bundleSignatureV2 = "# v2 git bundle"
	bundleSignatureV3 = "# v3 git bundle"
	sha256Capability  = "@object-format=sha256"
	// extendedCapability makes git reject the bundle, and name the capability. So creatura 0.1.0, which would drop LFS
	// content and store included credentials as git objects, fails before it changes anything.
	extendedCapability = "@requires-creatura-newer-than-0-1-0"

	snapshotRef    = "refs/creatura/snapshot"
	attachmentsRef = "refs/creatura/attachments"
)

type bundleHeader struct {
	// prerequisites are the commits that the receiver must have.
	prerequisites []string
	// snapshot and attachments are commits. attachments may be empty.
	snapshot, attachments string
	isExtended            bool
}

func (h bundleHeader) format() string {
	var capabilities []string
	if len(h.snapshot) == sha256HexBytes {
		capabilities = append(capabilities, sha256Capability)
	}
	if h.isExtended {
		capabilities = append(capabilities, extendedCapability)
	}
	lines := []string{bundleSignatureV2}
	if len(capabilities) > 0 {
		lines = append([]string{bundleSignatureV3}, capabilities...)
	}
	for _, commit := range h.prerequisites {
		lines = append(lines, "-"+commit+" ")
	}
	lines = append(lines, h.snapshot+" "+snapshotRef)
	if h.attachments != "" {
		lines = append(lines, h.attachments+" "+attachmentsRef)
	}
	return strings.Join(lines, "\n") + "\n\n"
}

func writeBundle(ctx context.Context, git gitRunner, header bundleHeader, output io.Writer) error {
	if _, err := io.WriteString(output, header.format()); err != nil {
		return err
	}
	tips := strings.Fields(header.snapshot + " " + header.attachments)
	revisions := strings.NewReader(formatRevisions(tips, header.prerequisites))
	return git.runWithStreams(ctx, revisions, output,
		"pack-objects", "--quiet", "--stdout", "--revs", "--thin", "--delta-base-offset")
}

// parseBundleHeader leaves reader at the start of the pack. It does not set snapshot, which the metadata names.
func parseBundleHeader(reader *bufio.Reader) (bundleHeader, error) {
	var header bundleHeader
	for lineIndex := 0; ; lineIndex++ {
		line, err := reader.ReadString('\n')
		if err != nil {
			return header, fmt.Errorf("read the header of the patch's bundle: %w", err)
		}
		line = strings.TrimSuffix(line, "\n")
		object, name, _ := strings.Cut(line, " ")
		switch {
		case lineIndex == 0 && (line == bundleSignatureV2 || line == bundleSignatureV3):
		case lineIndex == 0:
			return header, fmt.Errorf("the patch is not a git bundle: it starts with %.40q", line)
		case line == "":
			return header, nil
		case line == extendedCapability:
			header.isExtended = true
		case line == sha256Capability, line == "@object-format=sha1":
		case strings.HasPrefix(object, "-") && isObjectID(object[1:]):
			header.prerequisites = append(header.prerequisites, object[1:])
		case isObjectID(object) && name == attachmentsRef:
			header.attachments = object
		case !isObjectID(object):
			return header, fmt.Errorf("unknown line %.80q in the header of the patch's bundle; upgrade creatura", line)
		}
	}
}
