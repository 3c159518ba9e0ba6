package forum

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"
)

// readBlobs hands visit each object's content, or the reason that it has none. The content is valid only during the call.
func (f *Forum) readBlobs(names []string, visit func(i int, content []byte, err error)) error {
	if len(names) == 0 {
		return nil
	}
	output, input := io.Pipe()
	defer output.Close()
	go func() {
		input.CloseWithError(f.git().Stream(strings.NewReader(strings.Join(names, "\n")+"\n"), input, "cat-file", "--batch", "--buffer"))
	}()
	batch := bufio.NewReaderSize(output, maxFileBytes)
	for i := range names {
		head, err := batch.ReadString('\n')
		if err != nil {
			return err
		}
		size, err := strconv.Atoi(strings.TrimSpace(head[strings.LastIndexByte(head, ' ')+1:]))
		switch {
		case err != nil:
			visit(i, nil, errors.New("it is missing from this machine's copy"))
			continue
		case size > maxFileBytes:
			visit(i, nil, errOversized)
		default:
			content, err := batch.Peek(size)
			if err != nil {
				return err
			}
			visit(i, content, nil)
		}
		if _, err := batch.Discard(size + len("\n")); err != nil {
			return err
		}
	}
	_, err := io.Copy(io.Discard, batch) // This waits for git to end.
	return err
}

func (f *Forum) readRecords(names []string, visit func(i int, r record, err error)) error {
	return f.readBlobs(names, func(i int, content []byte, err error) {
		var r record
		if err == nil {
			r, err = parseRecord(content)
		}
		visit(i, r, err)
	})
}
