package streams

// bytesWaiting asks a pipe how much it holds. It is FIONREAD, which golang.org/x/sys lacks here.
const bytesWaiting = 0x4004667f
