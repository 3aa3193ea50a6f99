package streams

import "golang.org/x/sys/unix"

// bytesWaiting asks a pipe how much it holds.
const bytesWaiting = unix.TIOCINQ
