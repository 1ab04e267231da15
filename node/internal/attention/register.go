package attention

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/attendees"
	"creatura/node/internal/database"
	"creatura/node/internal/input"
	"creatura/node/internal/lookup"
	"creatura/node/internal/refs"
)

// sessionPrefix marks an attendee as a session id of this cell, which need not have appeared yet.
const sessionPrefix = "session:"

func (s *Service) findAttendee(snapshot *ledger.Snapshot, text string) (channels.Attendee, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "@")
	if text == "" || text == sessionPrefix {
		return channels.Attendee{}, api.Errorf(api.Usage, "the attendee is empty; name a cell or a worker")
	}
	if session, ok := strings.CutPrefix(text, sessionPrefix); ok {
		return s.Sessions.ResolveAttendee(snapshot, api.Actor{Session: session})
	}
	candidates := attendees.FindWorkers(snapshot, text)
	if len(candidates) > 1 {
		list := lookup.FormatList(candidates, func(worker channels.Attendee) string { return worker.Session })
		const format = "%.80q matches several sessions, so give the whole id: %s"
		return channels.Attendee{}, api.Errorf(api.Ambiguous, format, text, list)
	}
	if len(candidates) == 1 && len(attendees.FindPeople(snapshot, text)) == 0 {
		return candidates[0], nil
	}
	creatura, err := lookup.FindCreatura(snapshot, text)
	if api.HasCode(err, api.NotFound) {
		err = api.WithHint(api.Errorf(api.NotFound, "no cell or worker is named %.80q", text), api.HintListAttendees)
	}
	if err != nil {
		return channels.Attendee{}, err
	}
	return channels.Attendee{Creatura: creatura}, nil
}

// filterReadableRows drops the rows of Apps that this cell has left.
func (s *Service) filterReadableRows(snapshot *ledger.Snapshot, rows []*channels.StoredRow) []*channels.StoredRow {
	return slices.DeleteFunc(rows, func(stored *channels.StoredRow) bool {
		return !snapshot.GetMemory(stored.App).CanRead(s.DB.Self())
	})
}

// describeRow evaluates what the row's attendee can do through this cell. A non-empty postDenial denies posting.
func (s *Service) describeRow(snapshot *ledger.Snapshot, stored *channels.StoredRow, postDenial api.Reason) api.Row {
	row := stored.Row
	host := snapshot.GetMemory(row.Host)
	ref := refs.Ref{Memory: host, Label: row.HostName, Address: row.Address}
	if snapshot.GetMemoryName(host) != "" {
		ref = s.Refs.NewRef(snapshot, host, row.Address)
	}
	described := api.Row{
		Channel:       ref.String(),
		Attendee:      attendees.GetName(snapshot, row.Attendee),
		App:           refs.GetMemoryName(snapshot, snapshot.GetMemory(stored.App)),
		Role:          row.Role,
		IsMentionOnly: row.MentionOnly,
		Note:          row.Note,
	}
	attendeeCells := lookup.ListCreaturaCells(snapshot, row.Attendee.Creatura)
	switch {
	case !slices.ContainsFunc(attendeeCells, host.CanRead):
		described.Reason = api.HostMemoryNotReadable
	case !host.CanRead(s.DB.Self()):
		described.Reason = api.DriverNotParticipant
	case !refs.LoadChannel(snapshot, ref).IsLive():
		described.Reason = api.ChannelDeleted
	case row.Role == channels.RoleWatch:
		described.CanWatch = true
	default:
		isWritable := slices.ContainsFunc(attendeeCells, host.CanWrite) && host.CanWrite(s.DB.Self())
		if postDenial == "" && !isWritable {
			postDenial = api.HostMemoryNotWritable
		}
		described.Reason = postDenial
		described.CanWatch = row.Role == channels.RoleBoth
		described.CanPost = postDenial == ""
	}
	return described
}

func (s *Service) listRows(_ context.Context, req api.RowsRequest) ([]api.Row, error) {
	if req.Attendee != "" && req.ViewAs != "" {
		cause := api.Errorf(api.Usage, "the request names both an acting attendee and one to view as")
		return nil, api.WithHint(cause, api.HintChooseAttendeeOrViewAs)
	}
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.Row, error) {
		rows, postDenial, err := s.selectRows(snapshot, req)
		if err != nil {
			return nil, err
		}
		isOneAttendee := postDenial != api.UnknownActor
		isDecided := map[channels.ID]bool{}
		listed := []api.Row{}
		for _, stored := range s.filterReadableRows(snapshot, rows) {
			channelID := channels.ComputeID(stored.Row.Host, stored.Row.Address)
			described := s.describeRow(snapshot, stored, postDenial)
			described.IsOverridden = isOneAttendee && isDecided[channelID]
			isDecided[channelID] = true
			listed = append(listed, described)
		}
		slices.SortStableFunc(listed, func(a, b api.Row) int { return strings.Compare(a.Channel, b.Channel) })
		return listed, nil
	})
}

// selectRows returns the rows that apply to the attendee of req, most specific first, or all rows if it has none.
func (s *Service) selectRows(
	snapshot *ledger.Snapshot, req api.RowsRequest,
) (rows []*channels.StoredRow, postDenial api.Reason, err error) {
	var attendee channels.Attendee
	switch {
	case req.ViewAs != "":
		postDenial = api.Impersonation
		attendee, err = s.findAttendee(snapshot, req.ViewAs)
	case req.Attendee != "":
		attendee, err = s.findAttendee(snapshot, req.Attendee)
	case req.Session != "":
		attendee, err = s.Sessions.ResolveAttendee(snapshot, req.Actor)
	default:
		return snapshot.Channels().ListRows(), api.UnknownActor, nil
	}
	if err != nil {
		return nil, "", err
	}
	return snapshot.Channels().ListRowsFor(attendee), postDenial, nil
}

// findWritableApp returns the App that text names, by default the fleet's.
func (s *Service) findWritableApp(snapshot *ledger.Snapshot, text string) (*memory.Access, error) {
	ref, err := s.Refs.Resolve(snapshot, cmp.Or(text, memory.FleetName))
	if err != nil {
		return nil, err
	}
	if err := s.Refs.CheckWrite(snapshot, ref); err != nil {
		return nil, err
	}
	if ref.Memory.Class != memory.ClassApp {
		cause := api.Errorf(api.Usage, "%s is not an App, and only an App has a register", ref.Label)
		return nil, api.WithHint(cause, api.HintOmitApp)
	}
	return ref.Memory, nil
}

// buildRow returns a row with only the channel and the attendee of req.
func (s *Service) buildRow(snapshot *ledger.Snapshot, req api.RowRequest) (*channels.Row, error) {
	attendee, err := s.findAttendee(snapshot, req.Attendee)
	if err != nil {
		return nil, err
	}
	refText := refs.ExpandChannelRef(req.Ref)
	ref, err := s.Refs.Resolve(snapshot, refText)
	if api.HasCode(err, api.NotFound) {
		// A cell outside a memory knows its channels only by their names in the register.
		for _, stored := range s.filterReadableRows(snapshot, snapshot.Channels().ListRows()) {
			row := stored.Row
			if row.HostName+"/"+string(row.Address) == refText {
				return &channels.Row{
					Host: row.Host, HostName: row.HostName, Address: row.Address, Attendee: attendee,
				}, nil
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if s.Refs.CanRead(ref.Memory) || ref.Address == "" {
		if err := refs.LoadChannel(snapshot, ref).CheckExists(); err != nil {
			return nil, err
		}
	}
	hostName := refs.GetMemoryName(snapshot, ref.Memory)
	return &channels.Row{Host: ref.Memory.ID, HostName: hostName, Address: ref.Address, Attendee: attendee}, nil
}

func (s *Service) addRow(ctx context.Context, req api.RowRequest) (api.Row, error) {
	req.Role = channels.Role(strings.ToUpper(string(cmp.Or(req.Role, channels.RoleBoth))))
	if !req.Role.IsValid() {
		return api.Row{}, api.Errorf(api.Usage, "there is no role %.40q; it can be BOTH, POST or WATCH", req.Role)
	}
	if err := input.SanitizeText(ctx, "note", &req.Note, api.MaxFieldBytes); err != nil {
		return api.Row{}, err
	}
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Row, error) { return s.writeRow(tx, req) })
}

func (s *Service) removeRow(ctx context.Context, req api.RowRequest) (api.Row, error) {
	removal := api.RowRequest{Ref: req.Ref, Attendee: req.Attendee, App: req.App}
	return s.DB.WriteOnce(ctx, func(tx *ledger.Tx) (api.Row, error) { return s.writeRow(tx, removal) })
}

// writeRow returns the row that it adds or, if req has no role, the one that it removes.
func (s *Service) writeRow(tx *ledger.Tx, req api.RowRequest) (api.Row, error) {
	app, err := s.findWritableApp(&tx.Snapshot, req.App)
	if err != nil {
		return api.Row{}, err
	}
	row, err := s.buildRow(&tx.Snapshot, req)
	if err != nil {
		return api.Row{}, err
	}
	previous := tx.Channels().GetLastRow(app.ID, row)
	isRemoval := req.Role == ""
	if isRemoval && previous.Row.Role == "" {
		cause := api.Errorf(api.NotFound, "the register of %s has no such row", refs.GetMemoryName(&tx.Snapshot, app))
		return api.Row{}, api.WithHint(cause, api.HintListRows)
	}
	now := database.Now()
	row.Order = previous.Version.Order.Next(now)
	row.Role = req.Role
	row.MentionOnly = req.IsMentionOnly
	row.Note = req.Note
	if _, err := tx.AppendIn(app, row, now); err != nil {
		return api.Row{}, err
	}
	if isRemoval {
		return s.describeRow(&tx.Snapshot, previous, ""), nil
	}
	return s.describeRow(&tx.Snapshot, &channels.StoredRow{App: app.ID, Row: *row}, ""), nil
}
