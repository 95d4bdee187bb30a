package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/grovegrid/grove/node/core"
)

const wishVersion = 1

// Wish is what the owner last asked for with pause, drain or resume.
type Wish struct {
	Mode  core.Mode `json:"mode"`
	Until time.Time `json:"until,omitzero"` // zero for until the next wish
}

type storedWish struct {
	Version int `json:"version"`
	Wish
}

// Check reports why w cannot be followed.
func (w Wish) Check() error {
	if w.Mode > core.ModePaused {
		return fmt.Errorf("there is no mode %d", w.Mode)
	}
	return nil
}

// At returns the mode that w asks for at some time.
func (w Wish) At(t time.Time) core.Mode {
	if !w.Until.IsZero() && !t.Before(w.Until) {
		return core.ModeOpen
	}
	return w.Mode
}

func (h Home) wishFile() string { return filepath.Join(h.Dir, "pause.json") }

// KeepWish stores w for the node's later runs.
func (h Home) KeepWish(w Wish) error {
	if w.Mode == core.ModeOpen { // which works on a full disk too
		if err := os.Remove(h.wishFile()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	text, err := json.Marshal(storedWish{wishVersion, w})
	if err != nil {
		return err
	}
	return ReplaceFile(h.wishFile(), text)
}

// Wish returns what KeepWish stored. With an error it returns a pause, as the owner had asked for something.
func (h Home) Wish() (Wish, error) {
	var stored storedWish
	text, err := os.ReadFile(h.wishFile())
	if errors.Is(err, fs.ErrNotExist) {
		return Wish{}, nil
	} else if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err == nil && stored.Version != wishVersion {
		err = fmt.Errorf("its version is %d, and this Grove reads %d", stored.Version, wishVersion)
	}
	if err = errors.Join(err, stored.Check()); err != nil {
		return Wish{Mode: core.ModePaused}, fmt.Errorf("cannot read %s: %w", h.wishFile(), err)
	}
	return stored.Wish, nil
}
