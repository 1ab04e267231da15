package web

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"creatura/ledger/codec"
	"creatura/node/api"
)

// serveDownload responds with the content of a shared file. The type is opaque, so that no browser interprets it.
func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	params, err := json.Marshal(api.FileRequest{ID: r.PathValue("id")})
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	frameReader, frameWriter := io.Pipe()
	defer frameReader.Close()
	fetchResult := make(chan error, 1)
	go func() {
		_, err := s.config.Call(r.Context(), api.Request{Method: string(api.Fetch), Params: params}, frameWriter)
		fetchResult <- err
		_ = frameWriter.Close()
	}()

	w.Header().Set("Content-Type", "application/octet-stream")
	hasWritten, copyErr := copyDataFrames(w, frameReader)
	if copyErr != nil {
		return // The client has disconnected.
	}
	switch err := <-fetchResult; {
	case err != nil && hasWritten:
		panic(http.ErrAbortHandler) // The browser must not take a part for the whole file.
	case err != nil:
		writeError(w, http.StatusBadRequest, err)
	}
}

// copyDataFrames writes the payload of each data frame in frames to w. It fails only if w does.
func copyDataFrames(w io.Writer, frames io.Reader) (hasWritten bool, err error) {
	for {
		tag, payload, err := codec.ReadFrame(frames, api.MaxRequestBytes)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return hasWritten, nil
		}
		if err == nil && tag == api.TagData {
			hasWritten = true
			_, err = w.Write(payload)
		}
		if err != nil {
			return hasWritten, err
		}
	}
}
