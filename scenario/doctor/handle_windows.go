package doctor

import "syscall"

type socketHandle = syscall.Handle
