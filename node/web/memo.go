package web

import (
	"sync"
	"time"
)

// An answer is kept for some multiple of the time that it took, within limits. So the
// costlier a survey of the grid is, the rarer, however many pages are open.
const (
	keepFactor          = 9
	keepLeast, keepMost = 900 * time.Millisecond, 10 * time.Second
)

// memo holds the last answer to one kind of question.
type memo[T any] struct {
	mu    sync.Mutex
	key   string
	value T
	until time.Time
}

// get calls ask unless it has a fresh answer for key. Callers must not change the answer.
func (m *memo[T]) get(key string, ask func() (T, error)) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	began := time.Now()
	if key == m.key && began.Before(m.until) {
		return m.value, nil
	}
	value, err := ask()
	if err == nil {
		m.key, m.value, m.until = key, value, time.Now().Add(min(max(keepFactor*time.Since(began), keepLeast), keepMost))
	}
	return value, err
}

func (m *memo[T]) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.until = time.Time{}
}
