package journal

import (
	"sync"

	"golang.org/x/sys/unix"
)

// bootID differs after each start of the machine. It is empty if unknown.
var bootID = sync.OnceValue(func() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
})
