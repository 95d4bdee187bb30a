package runner

type place struct{ site, cluster string }

// Move sets the site and cluster that tasks are told from now on.
func (r *Runner) Move(site, cluster string) { r.moved.Store(&place{site, cluster}) }

func (r *Runner) placeVariables() []string {
	p := place{r.cfg.Site, r.cfg.Cluster}
	if moved := r.moved.Load(); moved != nil {
		p = *moved
	}
	return []string{"GROVE_CLUSTER=" + p.cluster, "GROVE_SITE=" + p.site}
}
