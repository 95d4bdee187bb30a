// Package balancer decides where tasks should run. Every decision is a pure
// function: a snapshot goes in and a plan comes out. Its sub-packages hold the
// small learners that feed those snapshots.
//
// It imports no other part of Grove, and nothing that does I/O.
package balancer
