package main

import "os"

// peakMemory returns zero, as Windows keeps no such figure of a process that has ended.
func peakMemory(*os.ProcessState) int64 { return 0 }
