package node

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/content"
	"github.com/grovegrid/grove/node/job"
)

// offerTime is how long uploaded inputs wait for their job.
const offerTime = 10 * time.Minute

// uploads holds what commands have uploaded, until they submit it.
type uploads struct {
	mu   sync.Mutex
	open map[uploadKey]*upload
	// shown is content that callers have lately sent, and need not send again.
	shown *lru.Cache[possession, struct{}]
}

type uploadKey struct {
	by      job.Caller
	catalog job.Hash
}

// A system node's caller must send every input, even one that the node has. Or else a hash would
// tell whether another's job has that file, and be enough to read it.
type possession struct {
	by      job.Caller
	content catalog.Content
}

const maxShown = 1 << 18

type upload struct {
	hold   *content.Hold
	files  *catalog.Catalog
	users  int // commands that have yet to submit
	expiry *time.Timer
	key    uploadKey
	owed   map[catalog.Content]bool // what its caller has yet to show; under uploads.mu
}

// keepName names the hold on the inputs of a job in the ledger.
func keepName(id job.ID) string { return "job " + string(id) }

// openContent opens the store of inputs, and lets go of those whose job is gone.
func (n *node) openContent() (err error) {
	if n.content, err = content.Open(filepath.Join(n.Home.Dir, "inputs"), int64(n.offer.Cache), n.room); err != nil {
		return err
	}
	n.stocks, n.uploads.open = newStocks(n.life, n.content), map[uploadKey]*upload{}
	n.uploads.shown, _ = lru.New[possession, struct{}](maxShown) // fails only on a size that is not positive
	needed := map[string]bool{}
	for _, s := range n.ledger.Entries() {
		needed[keepName(s.ID)] = true
	}
	for _, name := range n.content.Kept() {
		if !needed[name] {
			n.content.Keep(name).Release()
		}
	}
	return nil
}

func (o *uploads) add(store *content.Store, by job.Caller, files *catalog.Catalog) *upload {
	o.mu.Lock()
	defer o.mu.Unlock()
	h := uploadKey{by, files.Hash()}
	if o.open[h] == nil {
		o.open[h] = &upload{
			hold: store.Keep(fmt.Sprintf("offer %x %d", h.catalog, time.Now().UnixNano())), files: files, key: h,
			expiry: time.AfterFunc(offerTime, func() { o.settle(h, true) }),
		}
	}
	o.open[h].users++
	o.open[h].expiry.Reset(offerTime)
	return o.open[h]
}

// demand returns the content to ask for, in the order of all, given what of it the store lacks.
func (o *uploads) demand(u *upload, all, missing []catalog.Content) (wanted []catalog.Content) {
	if u.key.by == job.Owner {
		return missing
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	u.owed = map[catalog.Content]bool{}
	for _, c := range all {
		lacks := len(missing) > 0 && missing[0] == c
		if lacks {
			missing = missing[1:]
		}
		if _, shown := o.shown.Get(possession{u.key.by, c}); !shown {
			u.owed[c] = true
		}
		if lacks || u.owed[c] {
			wanted = append(wanted, c)
		}
	}
	return wanted
}

func (o *uploads) received(u *upload, c catalog.Content) {
	if u.key.by != job.Owner {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.shown.Add(possession{u.key.by, c}, struct{}{})
		delete(u.owed, c)
	}
}

// entitles reports whether a job may have that catalog as its inputs.
func (o *uploads) entitles(h uploadKey) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	u := o.open[h]
	return h.by == job.Owner || (u != nil && u.owed != nil && len(u.owed) == 0)
}

func (o *uploads) find(h uploadKey) *upload {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.open[h]
}

// settle ends one command's use of an upload, or that of all.
func (o *uploads) settle(h uploadKey, all bool) {
	o.mu.Lock()
	found := o.open[h]
	if found != nil {
		found.users--
	}
	if found == nil || (found.users > 0 && !all) {
		o.mu.Unlock()
		return
	}
	delete(o.open, h)
	o.mu.Unlock()
	found.expiry.Stop()
	found.hold.Release()
}

// closeContent stops the timers and closes the files. The next start finds what was offered in the cache.
func (n *node) closeContent() {
	if n.stocks != nil {
		for _, s := range n.stocks.remove(func(job.ID) bool { return true }) {
			s.release()
		}
	}
	o := &n.uploads
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, found := range o.open {
		found.expiry.Stop()
	}
	clear(o.open)
}

func catalogContent(files *catalog.Catalog) catalog.Content {
	return catalog.Content{Hash: files.Hash(), Size: files.Size()}
}

func putCatalog(hold *content.Hold, files *catalog.Catalog) error {
	if len(hold.Add([]catalog.Content{catalogContent(files)})) == 0 {
		return nil
	}
	in := hold.Intake()
	return errors.Join(in.Put(catalogContent(files), bytes.NewReader(files.Encode())), in.Close())
}

// refuseInputs words a lack of room for the command.
func refuseInputs(err error) error {
	if short, ok := errors.AsType[diskShort](err); ok {
		return api.Errorf(api.Refused, "the node cannot keep the job's inputs: %v", short)
	}
	return err
}

// openUpload keeps a catalog, and makes room for the content of it that is missing.
func (n *node) openUpload(by job.Caller, files *catalog.Catalog) (o *upload, missing []catalog.Content, err error) {
	all := files.All()
	o = n.uploads.add(n.content, by, files)
	missing = n.uploads.demand(o, all, o.hold.Add(all))
	if err = n.content.MakeRoom(sizeOf(missing)); err == nil {
		err = putCatalog(o.hold, files)
	}
	if err != nil {
		n.uploads.settle(o.key, false)
	}
	return o, missing, refuseInputs(err)
}

func (n *node) takeOffer(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(r)
	if err = errors.Join(err, n.admits()); err != nil {
		return err
	}
	files, err := catalog.Decode(body, job.MaxTasks)
	if err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	if files.Base() != files.Hash() {
		return api.Errorf(api.Invalid, "the catalog is laid over another, which only the node may do: send one of the job's own files")
	}
	_, missing, err := n.openUpload(accountOf(r.Context()), files)
	if err != nil {
		return err
	}
	// All lists content in the order of its first entry.
	var places []byte
	for k, e := range files.Entries() {
		if len(missing) > 0 && e.Content() == missing[0] {
			places, missing = binary.BigEndian.AppendUint32(places, uint32(k)), missing[1:]
		}
	}
	_, _ = w.Write(places)
	return nil
}

func (n *node) takeUpload(_ http.ResponseWriter, r *http.Request) error {
	h, err := hashParam(r)
	if err != nil {
		return err
	}
	o := n.uploads.find(uploadKey{accountOf(r.Context()), h})
	if o == nil {
		return errNotUploaded
	}
	in := o.hold.Intake()
	err = n.receive(in, o, bufio.NewReaderSize(r.Body, 64<<10))
	if err = errors.Join(err, in.Close()); err != nil {
		n.uploads.settle(o.key, false)
	}
	return refuseInputs(err)
}

func (n *node) receive(in *content.Intake, o *upload, body io.Reader) error {
	o.expiry.Stop()
	defer o.expiry.Reset(offerTime)
	entries := o.files.Entries()
	for {
		var place [4]byte
		if _, err := io.ReadFull(body, place[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		k := int64(binary.BigEndian.Uint32(place[:]))
		if k >= int64(len(entries)) {
			return api.Errorf(api.Invalid, "the job has no input number %d", k)
		}
		if err := in.Put(entries[k].Content(), body); errors.Is(err, content.ErrMismatch) {
			return api.Changed(entries[k].Path)
		} else if err != nil {
			return err
		}
		n.uploads.received(o, entries[k].Content())
	}
}

var errNotUploaded = api.Errorf(api.Invalid, "the node does not have the job's inputs, perhaps because it has restarted since they were sent: try again")

// adoptUpload gives a manifest the catalog that was uploaded under that hash.
func (n *node) adoptUpload(m *job.Manifest, h job.Hash) error {
	key := uploadKey{m.Caller, h}
	defer n.uploads.settle(key, false)
	if !n.uploads.entitles(key) {
		return errNotUploaded
	}
	files, err := readCatalog(n.content, h, m.Total())
	if errors.Is(err, content.ErrMissing) {
		return errNotUploaded
	} else if err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	return n.adopt(m, files)
}

// adopt makes files a manifest's inputs. They stay on the disk until its job is removed.
func (n *node) adopt(m *job.Manifest, files *catalog.Catalog) error {
	if m.Inputs = (job.Inputs{}); len(files.Entries()) == 0 {
		return nil
	}
	m.Inputs = files.Inputs(m.Total())
	return n.keepFiles(m.ID, files)
}

// keepFiles makes files, whose content is in the store, durable as a job's.
func (n *node) keepFiles(id job.ID, files *catalog.Catalog) error {
	keep := n.content.Keep(keepName(id))
	if err := putCatalog(keep, files); err != nil {
		return refuseInputs(err)
	}
	if len(keep.Add(files.All())) > 0 {
		return errNotUploaded
	}
	return keep.Save()
}

// submittedCatalog returns a job's inputs without those from the jobs that it came after.
func (n *node) submittedCatalog(m *job.Manifest) (*catalog.Catalog, error) {
	none, err := catalog.New(nil, m.Total())
	if err != nil || len(m.Inputs.Parts) == 0 {
		return none, err
	}
	files, err := readCatalog(n.content, m.Inputs.Parts[0].Hash, m.Total())
	switch {
	case err != nil || files.Base() == files.Hash():
		return files, err
	case files.Base() == none.Hash():
		return none, nil
	}
	return readCatalog(n.content, files.Base(), m.Total())
}

func (n *node) sendCatalog(w http.ResponseWriter, r *http.Request) error {
	s, err := n.find(r)
	if err != nil {
		return err
	}
	m, err := n.ledger.Manifest(s.ID)
	if err != nil {
		return err
	}
	files, err := n.submittedCatalog(m)
	if err == nil {
		_, _ = w.Write(files.Encode())
	}
	return err
}
