package wasm

import "github.com/grovegrid/grove/node/runner/cell"

func takeIdlePriority() error { return cell.TakeIdlePriority() }
