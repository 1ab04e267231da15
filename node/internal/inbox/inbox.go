package inbox

import (
	"context"
	"iter"
	"slices"

	"creatura/ledger"
	"creatura/ledger/control"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/internal/claims"
	"creatura/node/internal/database"
	"creatura/node/internal/entries"
	"creatura/node/internal/lookup"
	"creatura/node/internal/network"
	"creatura/node/internal/roster"
	"creatura/node/internal/server"
	"creatura/node/workers"
)

// maxControlKeyCount bounds the keys that a client tries a passphrase on, at a second each.
const maxControlKeyCount = 8

// Service serves the inbox.
type Service struct {
	DB      *database.DB
	Network network.Network
	Tracker *workers.Tracker
	Roster  *roster.Service
	Entries *entries.Service
	// CollectItems returns the current items, without the summaries of prompts.
	CollectItems func(*ledger.Snapshot) []api.InboxItem
	// PolicyPath is the home's control policy.
	PolicyPath string
}

// Register adds the service's routes.
func (s *Service) Register(router *server.Router) {
	router.Handle(api.ListInbox, s.List)
	router.Handle(api.GetInboxItem, s.getItem)
	router.Handle(api.DismissItems, s.dismissItems)
	router.Handle(api.FindTerminal, s.findTerminal)
	router.Handle(api.AwaitAnswer, s.awaitAnswer)
	router.Handle(api.SendAnswer, s.sendAnswer)
	router.Handle(api.ListControlKeys, s.listControlKeys)
	router.Handle(api.AddControlKey, s.addControlKey)
}

// List returns the items, most urgent first.
func (s *Service) List(ctx context.Context, req api.InboxRequest) ([]api.InboxItem, error) {
	s.Network.WaitForInitialPresence(ctx)
	items, err := s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.InboxItem, error) {
		return s.CollectItems(snapshot), nil
	})
	if err == nil && !req.OmitPrompts {
		s.AddSummaries(ctx, items)
	}
	return items, err
}

func findItem(items []api.InboxItem, text string) (api.InboxItem, error) {
	item, err := lookup.FindByPrefix(text, lookup.ObjectType[api.InboxItem]{
		Name: "inbox item", ListHint: api.HintListInbox,
		Scan: func(prefix id.Prefix) iter.Seq[api.InboxItem] {
			isOther := func(item api.InboxItem) bool { return !prefix.Matches(item.ID) }
			return slices.Values(slices.DeleteFunc(slices.Clone(items), isOther))
		},
		Format: func(item api.InboxItem) string { return lookup.FormatGoal(item.ID, item.Goal) },
	})
	if api.HasCode(err, api.NotFound) {
		cause := api.Errorf(
			api.NotFound,
			"no inbox item has the id %.80q; it may have been answered or dismissed, or have a new id since its node restarted",
			text,
		)
		return api.InboxItem{}, api.WithHint(cause, api.HintListInbox)
	}
	return item, err
}

func (s *Service) getItem(ctx context.Context, req api.ItemRequest) (api.ItemDetails, error) {
	items, err := s.List(ctx, api.InboxRequest{OmitPrompts: true})
	if err != nil {
		return api.ItemDetails{}, err
	}
	item, err := findItem(items, req.ID)
	if err != nil {
		return api.ItemDetails{}, err
	}
	details := api.ItemDetails{InboxItem: item, Fleet: s.DB.Trust().Fleet(), Self: s.DB.Self()}
	if !item.IsPrompt() {
		return details, nil
	}
	response, err := s.fetchPrompts(ctx, item.Cell, promptsRequest{Claim: item.Claim})
	details.Prompt = response.describeItem(&details.InboxItem, err)
	if details.IsAnswerable {
		details.ControlKey = response.ControlKey
	}
	return details, nil
}

func (s *Service) dismissItems(ctx context.Context, req api.DismissRequest) ([]api.InboxItem, error) {
	items, err := s.List(ctx, api.InboxRequest{OmitPrompts: true})
	if err != nil {
		return nil, err
	}
	dismissed := []api.InboxItem{}
	if req.All {
		dismissed = slices.DeleteFunc(slices.Clone(items), api.InboxItem.IsPrompt)
	}
	for _, text := range req.IDs {
		item, err := findItem(items, text)
		if err != nil {
			return nil, err
		}
		dismissed = append(dismissed, item)
	}
	for batch := range slices.Chunk(dismissed, control.MaxDismissedCount) {
		dismissal := new(control.Dismissal)
		for _, item := range batch {
			dismissal.ItemKeys = append(dismissal.ItemKeys, item.Key)
		}
		_, err := s.DB.Write(ctx, func(tx *ledger.Tx) (api.None, error) {
			_, err := tx.Append(dismissal, database.Now())
			return api.None{}, err
		})
		if err != nil {
			return nil, err
		}
	}
	return dismissed, nil
}

// findTerminal also dismisses a finished turn of the session, because the person is about to look at it.
func (s *Service) findTerminal(ctx context.Context, req api.ItemRequest) (api.Terminal, error) {
	items, err := s.List(ctx, api.InboxRequest{OmitPrompts: true})
	if err != nil {
		return api.Terminal{}, err
	}
	if item, _ := findItem(items, req.ID); item.Task != (id.Hash{}) {
		const format = "%s is a task, whose session has ended; `creatura show %[1]s` shows its result"
		return api.Terminal{}, api.Errorf(api.Usage, format, item.Task.Short())
	}
	items = slices.DeleteFunc(items, func(item api.InboxItem) bool { return item.Claim == id.Hash{} })
	terminal, err := s.DB.Read(func(snapshot *ledger.Snapshot) (api.Terminal, error) {
		claim, err := findSessionClaim(snapshot, items, req.ID)
		if err != nil {
			return api.Terminal{}, err
		}
		return s.describeTerminal(snapshot, claim), nil
	})
	if err != nil {
		return api.Terminal{}, err
	}
	for _, item := range items {
		if item.Claim == terminal.Work.Claim && item.Kind == api.ItemFinished && terminal.Host == "" {
			_, err := s.dismissItems(ctx, api.DismissRequest{IDs: []string{item.ID.String()}})
			s.DB.Lifecycle.ReportError("dismissing a finished turn", err)
		}
	}
	return terminal, nil
}

func findSessionClaim(snapshot *ledger.Snapshot, items []api.InboxItem, text string) (*work.ClaimState, error) {
	if text == "" && len(items) == 0 {
		return nil, api.WithHint(api.Errorf(api.NotFound, "no session needs you"), api.HintListClaims)
	}
	if text == "" {
		return snapshot.Work.GetClaim(items[0].Claim), nil
	}
	item, err := findItem(items, text)
	if !api.HasCode(err, api.NotFound) {
		return snapshot.Work.GetClaim(item.Claim), err
	}
	for session := range snapshot.Work.ScanSessions(work.ShortenSession(text)) {
		if held := snapshot.Work.ListSessionClaims(session); work.MatchesSession(session, text) && len(held) > 0 {
			return held[len(held)-1], nil
		}
	}
	return lookup.FindClaim(snapshot, text)
}

func (s *Service) describeTerminal(snapshot *ledger.Snapshot, claim *work.ClaimState) api.Terminal {
	statuses := s.Roster.GetStatuses(snapshot)
	row, _ := claims.Describe(snapshot, claim, statuses)
	terminal := api.Terminal{Work: row}
	if row.Cell == s.DB.Self() {
		pane := s.Tracker.FindTmuxPane(snapshot, row.Session)
		terminal.TmuxSocket, terminal.TmuxPane = pane.Socket, pane.ID
		return terminal
	}
	terminal.Host = row.Name
	if hello := snapshot.Work.GetHello(row.Cell); hello != nil && hello.Hardware.Host != "" {
		terminal.Host = hello.Hardware.Host
	}
	return terminal
}

// listControlKeys syncs first, so that a second computer does not create a second key.
func (s *Service) listControlKeys(ctx context.Context, _ api.None) ([]api.ControlKey, error) {
	network.SyncAll(ctx, s.Network, true)
	return s.DB.Read(func(snapshot *ledger.Snapshot) ([]api.ControlKey, error) {
		keys := []api.ControlKey{}
		for _, key := range snapshot.Control().ListKeys(maxControlKeyCount) {
			keys = append(keys, api.ControlKey{PublicKey: key.PublicKey[:], Ciphertext: key.Ciphertext})
		}
		return keys, nil
	})
}

func (s *Service) addControlKey(ctx context.Context, key api.ControlKey) (api.Entry, error) {
	if len(key.PublicKey) != len(identity.PublicKey{}) || len(key.Ciphertext) > control.MaxCiphertextBytes {
		return api.Entry{}, api.Errorf(api.Usage, "the control key is malformed")
	}
	content := &control.Key{PublicKey: identity.PublicKey(key.PublicKey), Ciphertext: key.Ciphertext}
	return s.Entries.AppendOnce(ctx, content)
}
