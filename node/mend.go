package node

import (
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

// openBlob opens an output for its user, and never a damaged one. An origin mends its own from a keeper's.
func (n *node) openBlob(s *ledger.Summary, hash job.Hash) (io.ReadSeekCloser, error) {
	lost := func(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, blob.ErrMismatch) }
	file, err := n.blobs.OpenIntact(s.ID, hash)
	if lost(err) && !s.Copy && slices.ContainsFunc(s.Keepers, func(k overlay.Contact) bool { return n.mendBlob(s.ID, hash, k) == nil }) {
		n.Log.Warn("an output was missing or damaged, and has been restored from a keeper", "job", s.ID, "error", err)
		file, err = n.blobs.OpenIntact(s.ID, hash)
	}
	if lost(err) {
		return nil, api.Errorf(api.Missing, "the output %x of job %s is missing or damaged in %s on node %s: "+
			"try again when the job's origin and keepers are all up, or submit the job again", hash[:6], s.ID, n.Home.Dir, n.info.Name)
	}
	return file, err
}

func (n *node) mendBlob(id job.ID, hash job.Hash, keeper overlay.Contact) error {
	query := url.Values{api.ParamJob: {string(id)}, api.ParamHash: {hex.EncodeToString(hash[:])}}
	response, err := n.call(n.life, keeper, api.RouteBlob, query, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	w, err := n.blobs.Create(id)
	if err != nil {
		return err
	}
	if err = w.Fill(response.Body, core.Blob{Hash: hash, Size: balancer.Bytes(response.ContentLength)}); err == nil {
		_, err = w.Commit()
	}
	return err
}
