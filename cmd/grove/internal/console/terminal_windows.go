package console

import "os"

func inForeground(*os.File) bool { return true }

// awaitBrokenPipe gives up at once: here only a write finds that the reader has gone.
func awaitBrokenPipe(*os.File) bool { return false }
