package naming

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/grovegrid/grove/node/job"
)

// Reach is how much of a folder a task takes.
type Reach uint8

// The reaches.
const (
	Bare  Reach = iota // only the folder: the task names a file in it that it may create
	Named              // what is in it, except dotfiles and links that lead out
	Asked              // all that is in it: it was given to -i
)

// Name is a file or folder that some tasks take along.
type Name struct {
	Path  string
	Reach Reach
	Tasks job.Set
}

// Found is what a job names.
type Found struct {
	Names []Name
	// Absolute holds the absolute paths, cleaned; or a folder above several of them.
	Absolute []string
	// Outside holds the first few paths that lead out of the job's folder by "..".
	Outside []string
	// Here means that the job's folder itself is named, which does not send it.
	Here bool
	// Unmet is the first -i that matches nothing for some task.
	Unmet error

	places [Asked + 1]map[string]int // in Names, by reach and path
}

func (f *Found) tasks(path string, reach Reach) job.Set {
	if k, ok := f.places[reach][path]; ok {
		return f.Names[k].Tasks
	}
	return nil
}

const (
	// maxRanges bounds the runs of consecutive tasks, summed over all that a job names.
	maxRanges  = 8_000_000
	maxOutside = 16
)

type finder struct {
	Found
	spec   *job.Spec
	tree   Tree
	ranges int
	// runs holds the languages whose interpreter the command names.
	runs    []*language
	scripts []scripts
	beside  map[scriptFolder]int // places in scripts
}

type scriptFolder struct {
	path     string
	language *language
}

// scripts is the tasks that run a script in one folder.
type scripts struct {
	scriptFolder
	tasks job.Set
}

// Find returns what the tasks of a valid Spec take along from a tree. Its error is
// the submitter's to correct.
func Find(spec *job.Spec, tree Tree) (*Found, error) {
	f := &finder{spec: spec, tree: tree, beside: map[scriptFolder]int{}}
	for reach := range f.places {
		f.places[reach] = map[string]int{}
	}
	template := job.NewTemplate(spec)
	f.command(template)
	for _, text := range spec.Delivery.Inputs {
		if err := f.asked(template, text); err != nil {
			return nil, fmt.Errorf("-i %s: %w", text, err)
		}
	}
	outputs, err := NewOutputs(spec)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.Concat(outputs...) {
		for _, pieces := range p.Pieces() {
			if len(pieces) > 0 {
				start, _ := stem(pieces[0].Text)
				f.leadTo(start, everyTask)
			}
		}
	}
	for _, s := range f.scripts {
		s.language.sources(tree, s.path, func(source string) {
			if f.ranges += len(s.tasks); f.ranges <= maxRanges {
				tasks := f.name(source, Named)
				*tasks = append(*tasks, s.tasks...)
			}
		})
	}
	if f.ranges > maxRanges {
		return nil, fmt.Errorf("the files go to more than %d separate runs of tasks, the limit for one job: put the group that names files first, or split the job", maxRanges)
	}
	for k := range f.Names {
		f.Names[k].Tasks = tidy(f.Names[k].Tasks)
	}
	return &f.Found, nil
}

// name returns a path's tasks, which are in any order until Find ends.
func (f *finder) name(path string, reach Reach) *job.Set {
	k, ok := f.places[reach][path]
	if !ok {
		k = len(f.Names)
		f.places[reach][path] = k
		f.Names = append(f.Names, Name{Path: path, Reach: reach})
	}
	return &f.Names[k].Tasks
}

func (f *finder) add(set *job.Set, c choice) {
	c.ranges(f.spec.Total(), func(r job.Range) bool {
		if last := len(*set) - 1; last >= 0 && (*set)[last].First <= r.First && r.First <= (*set)[last].Last+1 {
			(*set)[last].Last = max((*set)[last].Last, r.Last)
		} else if f.ranges++; f.ranges <= maxRanges {
			*set = append(*set, r)
		}
		return f.ranges <= maxRanges
	})
}

// tidy makes a Set of ranges that may overlap, in any order.
func tidy(ranges job.Set) job.Set {
	slices.SortFunc(ranges, func(a, b job.Range) int { return cmp.Compare(a.First, b.First) })
	set := ranges[:0]
	for _, r := range ranges {
		if last := len(set) - 1; last >= 0 && r.First <= set[last].Last+1 {
			set[last].Last = max(set[last].Last, r.Last)
		} else {
			set = append(set, r)
		}
	}
	return set
}

// asked finds the matches of one -i.
func (f *finder) asked(t *job.Template, text string) error {
	choices, err := patterns(t, text)
	if err != nil {
		return err
	}
	for _, p := range choices {
		for n, pieces := range p.Pieces() {
			var met job.Set
			s := search{tree: f.tree, pieces: pieces, wild: true, visit: func(glob string, whole bool, c choice) {
				if clean := path.Clean(glob); whole && glob != "" && !path.IsAbs(clean) && !outside(clean) {
					expand(f.tree, ".", clean, func(match string) {
						f.add(f.name(match, Asked), c)
						f.add(&met, c)
					})
				}
			}}
			s.from(0, "", everyTask)
			unmet := job.Span(1, job.Index(f.spec.Total())).Without(tidy(met))
			if unmet.Empty() || f.Unmet != nil {
				continue
			}
			i := unmet[0].First
			f.Unmet = fmt.Errorf("-i %s: nothing under the current directory matches %s", text, p.Fill(nil, i)[n])
			if p.Varies() {
				f.Unmet = fmt.Errorf("%w, which task %d needs", f.Unmet, i)
			}
			f.Unmet = fmt.Errorf("%w; check the name, or run the job from the folder that has it", f.Unmet)
		}
	}
	return nil
}
