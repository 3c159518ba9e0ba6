package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
)

// Backward yields the records of a journal from the newest, and reads only as far as it is asked to.
func Backward[Record any](path string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var none Record
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			return
		}
		var end int64
		if err == nil {
			defer file.Close()
			end, err = file.Seek(0, io.SeekEnd)
		}
		var rest []byte // of a line that starts in the block before
		for err == nil && end > 0 {
			block := make([]byte, min(end, 64<<10))
			end -= int64(len(block))
			if _, err = file.ReadAt(block, end); err != nil {
				break
			}
			// Append puts a line end before every record, so what comes before the first is never whole.
			lines := bytes.Split(append(block, rest...), []byte{'\n'})
			rest = lines[0]
			for _, line := range slices.Backward(lines[1:]) {
				var record Record
				if len(line) > 0 && json.Unmarshal(line, &record) == nil && !yield(record, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(none, err)
		}
	}
}
