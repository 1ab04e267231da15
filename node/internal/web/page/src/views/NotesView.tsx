import { Age, BackLink, Card, EmptyState, Facts, Heading, Loaded } from "../components/elements";
import { Markdown } from "../components/Markdown";
import { formatTime, shortenID } from "../format";
import { callNode } from "../node/client";
import { getMachineName } from "../node/fleet";
import { useQuery } from "../node/queries";
import type { Note } from "../node/types";
import { formatPreview } from "../preview";
import { formatLink } from "../router";
import type { ViewProps } from "./props";

/** Returns the memories that have notes. */
async function loadNotes() {
  const memories = await callNode("memories", {});
  const groups = await Promise.all(
    memories.map(async ({ id, name }) => {
      const notes = await callNode("notes", { ref: id });
      return { id, name: name || shortenID(id), notes: notes.filter((note) => !note.channel) };
    }),
  );
  return groups.filter((group) => group.notes.length > 0);
}

function formatAuthor(note: Note): string {
  return [note.worker, getMachineName(note.cell, note.machine)].filter(Boolean).join("@");
}

export function NotesView({ params }: ViewProps) {
  return params.ref ? <NotePage noteRef={params.ref} /> : <NoteList />;
}

function NoteList() {
  const result = useQuery("notes", loadNotes, { minIntervalMs: 2000 });
  return (
    <>
      <Heading title="Notes" />
      <Loaded result={result}>
        {(groups) =>
          groups.length === 0 ? (
            <EmptyState title="No notes">
              <code>creatura memory put fleet/ADDRESS TEXT</code> writes one, and so can an agent.
            </EmptyState>
          ) : (
            groups.map(({ id, name, notes }) => (
              <Card key={id} title={name} detail={notes.length}>
                {notes.map((note) => (
                  <a key={note.ref} class="row" href={formatLink("notes", { ref: note.ref })} data-focus-key={note.ref}>
                    <b class="clipped">{note.ref.slice(note.ref.indexOf("/") + 1)}</b>
                    {note.time && <Age time={note.time} />}
                    <Facts items={[formatAuthor(note), formatPreview(note.text)]} />
                  </a>
                ))}
              </Card>
            ))
          )
        }
      </Loaded>
    </>
  );
}

function NotePage({ noteRef }: { noteRef: string }) {
  const result = useQuery(noteRef, () => callNode("note.get", { ref: noteRef }));
  return (
    <>
      <BackLink view="notes">Notes</BackLink>
      <Heading title={noteRef} />
      <Loaded result={result}>
        {(note) => (
          <>
            <Facts items={[formatAuthor(note), note.time && formatTime(note.time)]} />
            <div class="card document">
              <Markdown text={note.text} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
