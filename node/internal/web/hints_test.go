package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"creatura/node/api"
)

func TestFailedCallWordsHintForPage(t *testing.T) {
	server := &Server{config: Config{Call: func(context.Context, api.Request, io.Writer) (any, error) {
		return nil, api.WithHint(api.Errorf(api.NotFound, "no such task"), api.HintListTasks)
	}}}
	recorder := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
	request.SetPathValue("method", string(api.WithdrawTask))
	server.serveCall(recorder, request)

	var actual api.Error
	if err := json.Unmarshal(recorder.Body.Bytes(), &actual); err != nil {
		t.Fatal(err)
	}
	const expected = "no such task; the Tasks view lists them"
	if actual.Code != api.NotFound || actual.Message != expected {
		t.Errorf("error = %+v, expected code %s and message %q", actual, api.NotFound, expected)
	}
}
