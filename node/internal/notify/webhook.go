package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/nicholas-fedor/shoutrrr/pkg/types"
)

// webhook posts a notice as plain text or as JSON. Its URL has a subset of shoutrrr's generic syntax.
type webhook struct {
	url    string
	header http.Header
	isJSON bool
}

// Initialize consumes the parameters disabletls, template and @HEADER, and passes on the others.
func (w *webhook) Initialize(serviceURL *url.URL, _ types.StdLogger) error {
	if serviceURL.Host == "" {
		return errors.New("the webhook has no host")
	}
	target := *serviceURL
	target.Scheme = "https"
	if serviceURL.Scheme == "generic+http" {
		target.Scheme = "http"
	}
	query := target.Query()
	w.header = http.Header{}
	for name, values := range query {
		headerName, isHeader := strings.CutPrefix(name, "@")
		switch value := strings.ToLower(values[0]); {
		case isHeader:
			w.header.Set(headerName, values[0])
		case name == "disabletls" && (value == "yes" || value == "true"):
			target.Scheme = "http"
		case name == "template" && value == "json":
			w.isJSON = true
		case name == "template":
			return errors.New("the only template of a webhook is json")
		default:
			continue
		}
		query.Del(name)
	}
	target.RawQuery = query.Encode()
	w.url = target.String()
	return nil
}

// SendContext follows no redirect, which would turn the POST into a GET and lose the notice.
func (w *webhook) SendContext(ctx context.Context, message string, _ *types.Params) error {
	contentType := "text/plain"
	if w.isJSON {
		encoded, err := json.Marshal(map[string]string{"message": message})
		if err != nil {
			return err
		}
		message, contentType = string(encoded), "application/json"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, strings.NewReader(message))
	if err != nil {
		return err
	}
	request.Header = w.header.Clone()
	request.Header.Set("Content-Type", cmp.Or(w.header.Get("Content-Type"), contentType))
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if urlErr, hasURL := errors.AsType[*url.Error](err); hasURL {
		return urlErr.Err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the webhook responded with %s", response.Status)
	}
	return nil
}
