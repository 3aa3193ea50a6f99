package memory

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
)

// stepOverhead is what a step takes up besides its content.
const stepOverhead = 128

// History is a port.History. Processes on one root share one value.
type History struct {
	capacity int64

	mu        sync.Mutex
	content   map[domain.Digest][]byte
	changes   []domain.Change // oldest first
	tokens    map[domain.ChangeID]string
	lastID    domain.ChangeID
	snapshots map[domain.RelativePath]port.Snapshot
	version   int64
	lost      bool // since the checkpoint was last asked for
	aside     map[string][]byte
	notices   []string
}

// NewHistory returns an empty history whose changes may take up capacity bytes.
func NewHistory(capacity int64) *History {
	return &History{
		capacity:  capacity,
		content:   map[domain.Digest][]byte{},
		tokens:    map[domain.ChangeID]string{},
		snapshots: map[domain.RelativePath]port.Snapshot{},
		aside:     map[string][]byte{},
	}
}

// Lose empties the history and leaves a notice, as when a damaged store is set aside.
func (h *History) Lose() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changes = nil
	clear(h.content)
	clear(h.snapshots)
	h.version++
	h.lost = true
	h.notices = append(h.notices, "History was damaged and has been set aside; earlier changes cannot be undone.")
}

// Aside returns the content that SetAside kept, by name.
func (h *History) Aside() map[string][]byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.aside)
}

// Capacity implements port.History.
func (h *History) Capacity() int64 { return h.capacity }

// Put implements port.History.
func (h *History) Put(content io.Reader, _ int64) (domain.Digest, error) {
	data, err := io.ReadAll(content)
	if err != nil {
		return domain.Digest{}, err
	}
	digest := sha256.Sum256(data)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.content[digest] = data
	return digest, nil
}

// Open implements port.History.
func (h *History) Open(digest domain.Digest) (io.ReadCloser, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	data, ok := h.content[digest]
	if !ok {
		return nil, domain.FileNotFound.Errorf("history does not hold that content")
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

// Commit implements port.History.
func (h *History) Commit(record port.Record) (port.Receipt, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.collect()
	receipt := port.Receipt{CheckpointVersion: -1}
	if h.lost {
		record.Snapshots = nil
	}
	for _, snapshot := range record.Snapshots {
		h.version++
		h.snapshots[snapshot.Path] = snapshot
		if snapshot.State.Kind == domain.Missing {
			delete(h.snapshots, snapshot.Path)
		}
	}
	if !h.lost {
		receipt.CheckpointVersion = h.version
	}
	if len(record.Change.Steps) == 0 || h.capacity == 0 {
		return receipt, nil
	}
	h.lastID++
	change := record.Change
	change.ID, change.Steps, change.Undoes = h.lastID, slices.Clone(change.Steps), slices.Clone(change.Undoes)
	h.changes, h.tokens[change.ID] = append(h.changes, change), record.Token
	for len(h.changes) > 1 && h.used() > h.capacity {
		h.changes = h.changes[1:]
	}
	receipt.ID = change.ID
	return receipt, nil
}

func (h *History) namedByChanges() map[domain.Digest]bool {
	named := map[domain.Digest]bool{}
	for _, change := range h.changes {
		for _, step := range change.Steps {
			if step.Action != domain.Move {
				named[step.Before.Digest], named[step.After.Digest] = true, true
			}
		}
	}
	return named
}

func (h *History) used() (total int64) {
	for _, change := range h.changes {
		total += stepOverhead * int64(len(change.Steps))
	}
	for digest := range h.namedByChanges() {
		total += int64(len(h.content[digest]))
	}
	return total
}

func (h *History) collect() {
	named := h.namedByChanges()
	for _, snapshot := range h.snapshots {
		named[snapshot.State.Digest] = true
	}
	maps.DeleteFunc(h.content, func(digest domain.Digest, _ []byte) bool { return !named[digest] })
}

// Abandon implements port.History.
func (h *History) Abandon() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.collect()
}

// Discard implements port.History.
func (h *History) Discard(token string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := len(h.changes) - 1; last >= 0 && token != "" && h.tokens[h.changes[last].ID] == token {
		h.changes = h.changes[:last]
	}
	h.collect()
	return nil
}

// Change implements port.History.
func (h *History) Change(id domain.ChangeID) (domain.Change, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.changes, func(change domain.Change) bool { return change.ID == id })
	if i < 0 {
		return domain.Change{}, domain.FileNotFound.Errorf("history has no change %d", id)
	}
	return h.changeAt(i), nil
}

// Changes implements port.History.
func (h *History) Changes(before domain.ChangeID, limit int) ([]domain.Change, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var changes []domain.Change
	for i := len(h.changes) - 1; i >= 0 && len(changes) < limit; i-- {
		if before == 0 || h.changes[i].ID < before {
			changes = append(changes, h.changeAt(i))
		}
	}
	return changes, nil
}

func (h *History) changeAt(i int) domain.Change {
	change := h.changes[i]
	change.Steps, change.Undoes, change.UndoneBy = slices.Clone(change.Steps), slices.Clone(change.Undoes), nil
	for _, later := range h.changes[i+1:] {
		if slices.Contains(later.Undoes, change.ID) {
			change.UndoneBy = append(change.UndoneBy, later.ID)
		}
	}
	return change
}

// CheckpointVersion implements port.History.
func (h *History) CheckpointVersion() (int64, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lost = false
	return h.version, nil
}

// Checkpoint implements port.History.
func (h *History) Checkpoint() ([]port.Snapshot, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.snapshots)), nil
}

// SetAside implements port.History.
func (h *History) SetAside(p domain.RelativePath, content io.Reader) (string, error) {
	data, err := io.ReadAll(content)
	if err != nil {
		return "", err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	name := fmt.Sprintf("set-aside/%d/%s", len(h.aside)+1, p.Name())
	h.aside[name] = data
	return name, nil
}

// Notices implements port.History.
func (h *History) Notices() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	notices := h.notices
	h.notices = nil
	return notices
}
