package proc

import (
	"os"
	"sync"
)

// Self returns the path of this program, for starting more of it.
var Self = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	return path
})
