package core

// State returns what the node would answer to a survey.
func (n *Node) State() NodeState { return n.state() }

// Backlog counts the active jobs, and their tasks that have no result.
func (n *Node) Backlog() (jobs, queued, running int) {
	for id := range n.jobs {
		if h := n.coordinated(id); h != nil {
			started := n.RunningCount(id)
			jobs, queued, running = jobs+1, queued+h.tasks.Len()-started, running+started
		}
	}
	return jobs, queued, running
}
