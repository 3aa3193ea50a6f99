package journal

import (
	"os"
	"sync"
)

// bootID differs after each start of the machine. It is empty if unknown.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
})
