package history

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/tidwall/gjson"
)

// openCodeBusyTimeout bounds the wait for a lock, which OpenCode holds only while it recovers or closes its log.
const openCodeBusyTimeout = time.Second

const (
	openCodeRootsQuery = `SELECT id, time_created, time_updated FROM session
		WHERE parent_id IS NULL OR parent_id NOT IN (SELECT id FROM session)`
	// UNION, unlike UNION ALL, terminates on a cycle.
	openCodeTreeQuery = `WITH RECURSIVE tree(id) AS (SELECT ?1 UNION SELECT session.id FROM session, tree
		WHERE parent_id = tree.id) SELECT id, directory, title FROM tree JOIN session USING (id)`
	openCodeMessagesQuery = `SELECT id, time_created, data FROM message
		WHERE session_id = ?1 AND time_created >= ?2 ORDER BY time_created, id`
	openCodePartsQuery = `SELECT data FROM part WHERE message_id = ?1 ORDER BY id`
)

// readDatabase runs read in one snapshot of the database at path.
func readDatabase(path string, read func(*sqlite3.Conn) error) error {
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READONLY)
	if err != nil {
		return fmt.Errorf("opening %s: %w", path, err)
	}
	defer conn.Close()
	if err = errors.Join(conn.BusyTimeout(openCodeBusyTimeout), conn.Exec("BEGIN")); err == nil {
		err = read(conn)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// queryRows calls visit for each row of query. It binds arguments as text, which SQLite converts to a column's type.
func queryRows(conn *sqlite3.Conn, query string, arguments []string, visit func(*sqlite3.Stmt) error) error {
	statement, _, err := conn.Prepare(query)
	if err != nil {
		return err
	}
	defer statement.Close()
	for index, argument := range arguments {
		if err := statement.BindText(index+1, argument); err != nil {
			return err
		}
	}
	for statement.Step() {
		if err := visit(statement); err != nil {
			return err
		}
	}
	return statement.Err()
}

func listOpenCodeSources(path string) ([]*Source, error) {
	version, err := readFileVersion(path)
	if err != nil {
		return nil, err
	}
	var sources []*Source
	err = readDatabase(path, func(conn *sqlite3.Conn) error {
		return queryRows(conn, openCodeRootsQuery, nil, func(row *sqlite3.Stmt) error {
			sources = append(sources, &Source{
				sessionID:  row.ColumnText(0),
				paths:      []string{path},
				startedAt:  convertMilliseconds(row.ColumnInt64(1)),
				modifiedAt: convertMilliseconds(row.ColumnInt64(2)),
			})
			return nil
		})
	})
	for _, source := range sources {
		source.SizeBytes = uint64(version.sizeBytes) / uint64(len(sources))
	}
	return sources, err
}

// openCodeReader follows one session and its descendants.
type openCodeReader struct {
	session *Session
	path    string
	// versions are those of the database and of its write-ahead log at the last read.
	versions        [2]fileVersion
	cursorBySession map[string]openCodeCursor
}

// openCodeCursor is the first message of a session that can still change.
type openCodeCursor struct {
	createdMilliseconds int64
	// turn is the one that was current before the message.
	turn *Turn
}

func openOpenCodeDatabase(session *Session, path string) readFunc {
	reader := &openCodeReader{session: session, path: path, cursorBySession: map[string]openCodeCursor{}}
	return reader.readChanges
}

func (r *openCodeReader) readChanges() error {
	databaseVersion, err := readFileVersion(r.path)
	if err != nil {
		return err
	}
	logVersion, _ := readFileVersion(r.path + "-wal") // It exists only while the database is open.
	versions := [2]fileVersion{databaseVersion, logVersion}
	if versions == r.versions {
		return nil
	}
	err = readDatabase(r.path, func(conn *sqlite3.Conn) error {
		return queryRows(conn, openCodeTreeQuery, []string{r.session.Session}, func(row *sqlite3.Stmt) error {
			sessionID, title := row.ColumnText(0), row.ColumnText(2)
			author := r.session.getAgent("")
			if sessionID != r.session.Session {
				author = r.session.getAgent(sessionID)
			} else if !strings.HasPrefix(title, openCodePlaceholderPrefix) {
				r.session.Title = title
			}
			author.setLocation(row.ColumnText(1), "")
			return r.readMessages(conn, sessionID, author)
		})
	})
	if err == nil {
		r.versions = versions
	}
	return err
}

func (r *openCodeReader) readMessages(conn *sqlite3.Conn, sessionID string, author *agent) error {
	cursor := r.cursorBySession[sessionID]
	author.selectTurn(cursor.turn)
	arguments := []string{sessionID, strconv.FormatInt(cursor.createdMilliseconds, 10)}
	isCursorFinal := false
	return queryRows(conn, openCodeMessagesQuery, arguments, func(row *sqlite3.Stmt) error {
		var parts []gjson.Result
		err := queryRows(conn, openCodePartsQuery, []string{row.ColumnText(0)}, func(row *sqlite3.Stmt) error {
			parts = append(parts, gjson.Parse(row.ColumnText(0)))
			return nil
		})
		if err != nil {
			return err
		}
		if createdMilliseconds := row.ColumnInt64(
			1,
		); !isCursorFinal &&
			createdMilliseconds != cursor.createdMilliseconds {
			cursor = openCodeCursor{createdMilliseconds: createdMilliseconds, turn: author.currentTurn}
			r.cursorBySession[sessionID] = cursor
		}
		if content := row.ColumnText(2); isValidRecord(content) {
			r.session.recordCount++
			isCursorFinal = parseOpenCodeMessage(author, gjson.Parse(content), parts) || isCursorFinal
		} else {
			r.session.InvalidLineCount++
		}
		return nil
	})
}
