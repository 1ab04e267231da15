import { useEffect, useMemo } from "preact/hooks";
import { useAction } from "../actions";
import { Age, BackLink, EmptyState, Facts, Heading, Loaded } from "../components/elements";
import { Markdown } from "../components/Markdown";
import { formatBytes, formatTime, minuteMs, shortenID } from "../format";
import { callNode, downloadFile } from "../node/client";
import { getMachineName } from "../node/fleet";
import { useQuery } from "../node/queries";
import type { SharedFile } from "../node/types";
import { formatLink, formatStoryLink, updateParams } from "../router";
import type { ViewProps } from "./props";

const pageFileCount = 100;
const maxTextPreviewBytes = 1e6;
const maxImagePreviewBytes = 20e6;
/** SVG is not among them, because a browser runs the scripts of one that is opened in a tab. */
const imageTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export function FilesView({ params }: ViewProps) {
  return params.id ? <FilePage id={params.id} /> : <FileList limit={Number(params.limit) || pageFileCount} />;
}

export function FileRow({ file }: { file: SharedFile }) {
  return (
    <a class="row" href={file.readable ? formatLink("files", { id: file.id }) : undefined} data-focus-key={file.id}>
      <b class="clipped">{file.readable ? file.name : "Sealed to other cells"}</b>
      <Age time={file.time} />
      <Facts items={[formatBytes(file.size), `from ${getMachineName(file.cell, file.from)}`]} />
    </a>
  );
}

function FileList({ limit }: { limit: number }) {
  const result = useQuery("files", () => callNode("files", {}), { minIntervalMs: 2000 });
  return (
    <>
      <Heading title="Files" />
      <Loaded result={result}>
        {(files) =>
          files.length === 0 ? (
            <EmptyState title="No shared files">
              <code>creatura share FILE</code> sends one to your other computers.
            </EmptyState>
          ) : (
            <div class="card">
              {files
                .slice(-limit)
                .reverse()
                .map((file) => (
                  <FileRow key={file.id} file={file} />
                ))}
              {files.length > limit && (
                <button type="button" class="more" onClick={() => updateParams({ limit: `${limit + pageFileCount}` })}>
                  Earlier files
                </button>
              )}
            </div>
          )
        }
      </Loaded>
    </>
  );
}

async function saveFile(file: SharedFile): Promise<string> {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(await downloadFile(file.id));
  anchor.download = file.folder ? `${file.name}.tar` : file.name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), minuteMs);
  return "";
}

function FilePage({ id }: { id: string }) {
  const result = useQuery(id, () => callNode("file", { id }), { minIntervalMs: minuteMs });
  const { isRunning, runAction } = useAction();
  return (
    <>
      <BackLink view="files">Files</BackLink>
      <Loaded result={result}>
        {(file) => (
          <>
            <Heading title={file.name}>
              {file.claim && (
                <a class="button" href={formatStoryLink(file.claim)}>
                  Session
                </a>
              )}
              <button
                type="button"
                class="primary"
                disabled={isRunning}
                onClick={() => runAction(() => saveFile(file))}
              >
                {isRunning ? "Fetching…" : "Download"}
              </button>
            </Heading>
            <Facts
              items={[
                formatBytes(file.size),
                `from ${getMachineName(file.cell, file.from)}`,
                formatTime(file.time),
                <code key="command">creatura fetch {shortenID(file.id)}</code>,
              ]}
            />
            <Preview file={file} />
          </>
        )}
      </Loaded>
    </>
  );
}

/** Returns an image, a text, or null if the file is neither or is too large. */
async function loadPreview(file: SharedFile): Promise<Blob | string | null> {
  const isImage = imageTypes.includes(file.type);
  if (file.folder || file.size > (isImage ? maxImagePreviewBytes : maxTextPreviewBytes)) return null;
  const content = await downloadFile(file.id);
  if (isImage) return new Blob([content], { type: file.type });
  const text = await content.text();
  return text.includes("\0") ? null : text;
}

function Preview({ file }: { file: SharedFile }) {
  const result = useQuery(file.id, () => loadPreview(file), { minIntervalMs: Number.POSITIVE_INFINITY });
  return (
    <Loaded result={result}>
      {(preview) => {
        if (preview === null)
          return <EmptyState title="No preview">Only small texts and images are shown here.</EmptyState>;
        if (preview instanceof Blob) return <ImagePreview image={preview} name={file.name} />;
        return (
          <div class="card document">
            {/\.md$/i.test(file.name) ? <Markdown text={preview} /> : <pre>{preview}</pre>}
          </div>
        );
      }}
    </Loaded>
  );
}

function ImagePreview({ image, name }: { image: Blob; name: string }) {
  const url = useMemo(() => URL.createObjectURL(image), [image]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return (
    <div class="card document">
      <img src={url} alt={name} />
    </div>
  );
}
