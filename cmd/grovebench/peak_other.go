//go:build !linux

package main

import "os"

func endedPeak(*os.ProcessState) int64 { panic("newRig refuses any system but Linux") }
