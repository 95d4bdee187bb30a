package client

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
)

// Source opens a file of a catalog.
type Source func(*catalog.Entry) (io.ReadCloser, error)

// Upload gives the node a catalog, and whatever content of it the node lacks. The
// node keeps both for some minutes, for a Submit whose Spec has the catalog's Inputs
// or for a Refresh. A file that is no longer as the catalog has it is an error.
func (c *Client) Upload(ctx context.Context, files *catalog.Catalog, open Source) error {
	lacking, err := c.fetch(ctx, api.RouteOffer, nil, files.Encode())
	if err != nil || len(lacking) == 0 {
		return err
	}
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := writeContents(w, files.Entries(), lacking, open)
		_ = w.CloseWithError(err)
		written <- err
	}()
	answer, err := c.send(ctx, api.RouteUpload, named(url.Values{}, files.Hash()), r)
	_ = r.Close()
	if cause := <-written; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		err = cause
	}
	if answer != nil {
		_ = answer.Close()
	}
	return err
}

func writeContents(to io.Writer, entries []catalog.Entry, places []byte, open Source) error {
	w := bufio.NewWriterSize(to, 256<<10)
	for place := range slices.Chunk(places, 4) {
		if len(place) < 4 || int64(binary.BigEndian.Uint32(place)) >= int64(len(entries)) {
			return errors.New("the node asked for a file that is not among the inputs")
		}
		e := &entries[binary.BigEndian.Uint32(place)]
		file, err := open(e)
		if err != nil {
			return err
		}
		_, _ = w.Write(place) // its error stays for the next write
		_, err = io.CopyN(w, file, e.Size)
		_ = file.Close()
		if errors.Is(err, io.EOF) {
			return api.Changed(e.Path)
		}
		if err != nil {
			return fmt.Errorf("send the input %q: %w", e.Path, err)
		}
	}
	return w.Flush()
}

func named(query url.Values, hash job.Hash) url.Values {
	query.Set(api.ParamHash, hex.EncodeToString(hash[:]))
	return query
}

// Catalog returns a job's inputs as they were submitted or last refreshed, without
// the files of the jobs that it came after. It is empty if the job has none.
func (c *Client) Catalog(ctx context.Context, ref string) (*catalog.Catalog, error) {
	data, err := c.fetch(ctx, api.RouteCatalog, about(ref), nil)
	if err != nil {
		return nil, err
	}
	return catalog.Decode(data, job.MaxTasks)
}

// Refresh is Retry with other inputs, which Upload has given to the node, and the needs that go with them.
func (c *Client) Refresh(ctx context.Context, ref string, files *catalog.Catalog, needs job.Needs) (api.Retried, error) {
	body, err := wire.MarshalNeeds(&needs)
	if err != nil {
		return api.Retried{}, err
	}
	return call[api.Retried](ctx, c, api.RouteRetry, named(about(ref), files.Hash()), body)
}
