package node

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/content"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/job/naming"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/pack"
)

// legacy is a file or link that an earlier job created.
type legacy struct {
	catalog.Entry
	job job.ID
	// named says that the later job asks for it, or has an input of that name.
	named, wanted bool
	task          job.Index // the first that was seen to make it
	disputed      bool      // another task made it differently
	distant       bool      // its job is further up the chain than those in --after
}

// inherit adds to a held job's inputs the files that the jobs before it created.
func (n *node) inherit(ctx context.Context, m *job.Manifest) error {
	own, err := n.submittedCatalog(m)
	if err != nil {
		return err
	}
	earlier, err := n.ancestors(m.After)
	if err != nil {
		return err
	}
	found, err := n.listCreated(ctx, earlier)
	if err != nil {
		return err
	}
	for _, l := range found {
		l.distant = !slices.Contains(m.After, l.job)
	}
	if err := assign(&m.Spec, own, found); err != nil {
		return err
	}
	in := n.content.Keep(keepName(m.ID)).Intake()
	sources := map[job.ID]bool{}
	for _, l := range found {
		sources[l.job] = sources[l.job] || l.wanted
	}
	for _, id := range slices.DeleteFunc(earlier, func(id job.ID) bool { return !sources[id] }) {
		err = n.eachPack(ctx, id, func(task job.Index, p io.ReadSeeker) error { return takeOver(in, found, id, task, p) })
		if err != nil {
			break
		}
	}
	if err = errors.Join(err, in.Close()); err != nil {
		return err
	}
	var entries []catalog.Entry
	for _, l := range found {
		if l.disputed {
			n.Log.Warn("left out a file that several tasks of an earlier job made differently", "job", m.ID, "file", l.Path)
		} else if l.wanted {
			entries = append(entries, l.Entry)
		}
	}
	if m.Held = false; len(entries) == 0 {
		return nil
	}
	files, err := own.With(entries, m.Total())
	if err != nil {
		return err
	}
	return n.adopt(m, files)
}

// maxAncestors bounds how many jobs beyond those in --after hand down their files.
const maxAncestors = 64

// ancestors returns some jobs and those up the chain from them, each after those that
// it came after. It passes over the ones that have been removed.
func (n *node) ancestors(after []job.ID) ([]job.ID, error) {
	parents := map[job.ID][]job.ID{}
	for queue := slices.Clone(after); len(queue) > 0 && len(parents) < len(after)+maxAncestors; queue = queue[1:] {
		if _, seen := parents[queue[0]]; seen {
			continue
		}
		s, err := n.ledger.Summary(queue[0])
		if _, removed := errors.AsType[*ledger.UnknownJobError](err); removed {
			continue
		} else if err != nil {
			return nil, err
		}
		parents[s.ID], queue = s.After, append(queue, s.After...)
	}
	var order []job.ID
	var visit func([]job.ID)
	visit = func(jobs []job.ID) {
		for _, id := range jobs {
			if above, unvisited := parents[id]; unvisited {
				delete(parents, id)
				visit(above)
				order = append(order, id)
			}
		}
	}
	visit(after)
	return order, nil
}

// listCreated gives each path to the last of the jobs that created it.
func (n *node) listCreated(ctx context.Context, jobs []job.ID) (map[string]*legacy, error) {
	found := map[string]*legacy{}
	for _, id := range jobs {
		err := n.eachPack(ctx, id, func(_ job.Index, p io.ReadSeeker) error {
			return pack.Walk(p, func(e pack.Entry, _ io.Reader) error {
				if inheritable(e) {
					found[e.Path] = &legacy{Path: e.Path, job: id}
				}
				if len(found) > catalog.MaxEntries {
					return fmt.Errorf("they are more than the limit of %d", catalog.MaxEntries)
				}
				return nil
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func inheritable(e pack.Entry) bool { return !e.Mode.IsDir() && !e.Escapes() }

// assign says which tasks get each file: those that name it or, if the job names none of
// the nearest jobs' files, all. Volunteers see only what is named.
func assign(spec *job.Spec, own *catalog.Catalog, found map[string]*legacy) error {
	paths := slices.Sorted(maps.Keys(found))
	sets, err := naming.Assign(spec, paths)
	if err != nil {
		return err
	}
	all := !spec.Volunteers
	for k, path := range paths {
		all = all && (sets[k].Empty() || found[path].distant)
	}
	for k, path := range paths {
		l, named := found[path], !sets[k].Empty()
		// A distant job's scratch files may happen to be named like this one's outputs.
		l.Tasks, l.named, l.wanted = sets[k], named && !l.distant, named || (all && !l.distant)
	}
	for _, e := range own.Entries() {
		if l := found[e.Path]; l != nil {
			if l.named = true; !l.wanted {
				l.Tasks, l.wanted = e.Tasks, true
			}
		}
	}
	return nil
}

// takeOver copies the wanted files of one task's pack into the store of inputs. It reads
// the pack once for their hashes, and again if the store lacks any.
func takeOver(in *content.Intake, found map[string]*legacy, id job.ID, task job.Index, p io.ReadSeeker) error {
	var fresh []*catalog.Entry
	sum, buf := sha256.New(), make([]byte, 32<<10)
	err := pack.Walk(p, func(e pack.Entry, r io.Reader) error {
		l := found[e.Path]
		if !inheritable(e) || l == nil || l.job != id || !l.wanted || l.disputed {
			return nil
		}
		made := catalog.Entry{Path: e.Path, Kind: catalog.Link, Target: e.Link, Tasks: l.Tasks}
		if e.Mode&fs.ModeSymlink == 0 {
			sum.Reset()
			if _, err := io.CopyBuffer(sum, r, buf); err != nil {
				return err
			}
			made.Kind, made.Mode, made.Size, made.Hash = catalog.File, e.Mode.Perm(), e.Size, job.Hash(sum.Sum(nil))
		}
		switch {
		case l.task == 0:
			l.Entry, l.task, fresh = made, task, append(fresh, &l.Entry)
		case made.Hash == l.Hash && made.Target == l.Target:
		case l.named:
			return fmt.Errorf("tasks %d and %d of job %s both created %q, differently: give each task's file a name of its own", l.task, task, id, e.Path)
		default:
			l.disputed = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	missing := map[job.Hash]bool{}
	for _, c := range in.Add(catalog.Contents(fresh)) {
		missing[c.Hash] = true
	}
	if len(missing) == 0 {
		return nil
	}
	if _, err := p.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return pack.Walk(p, func(e pack.Entry, r io.Reader) error {
		l := found[e.Path]
		if l == nil || l.job != id || l.task != task || !missing[l.Hash] {
			return nil
		}
		delete(missing, l.Hash)
		return in.Put(l.Content(), r)
	})
}

// eachPack calls visit with the files of each of a job's tasks that has any.
func (n *node) eachPack(ctx context.Context, id job.ID, visit func(job.Index, io.ReadSeeker) error) error {
	return n.eachResult(ctx, id, ledger.Query{ByIndex: true}, func(r *job.Result) error {
		if r.Files.Size == 0 {
			return nil
		} else if r.Files.Hash == nil {
			return visit(r.Index, bytes.NewReader(r.Files.Inline))
		}
		file, err := n.blobs.Open(id, *r.Files.Hash)
		if err != nil {
			return err
		}
		return errors.Join(visit(r.Index, file), file.Close())
	})
}

func (n *node) eachResult(ctx context.Context, id job.ID, from ledger.Query, visit func(*job.Result) error) error {
	for page := (ledger.Page{More: true, Next: from}); page.More; {
		var err error
		if page, err = n.ledger.Read(id, page.Next); err != nil {
			return err
		}
		for k := range page.Results {
			if err := errors.Join(ctx.Err(), visit(&page.Results[k])); err != nil {
				return err
			}
		}
	}
	return nil
}
