package spill

import "golang.org/x/sys/unix"

// unnamedFlag makes open create a file without a name in the folder that it is given.
const unnamedFlag = unix.O_TMPFILE
