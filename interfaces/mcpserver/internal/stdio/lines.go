package stdio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
)

const maxLine = 64 << 20

var errLongLine = fmt.Errorf("the line is longer than %d MB; send large content in parts, with append_file", maxLine>>20)

// readLine returns the next line, less a BOM and its ending, in memory of its own. The last line needs no
// ending. A line over the limit is read to its end, and then only its beginning is returned, with errLongLine.
func readLine(in *bufio.Reader) ([]byte, error) {
	var parts [][]byte
	for length := 0; ; {
		part, err := in.ReadSlice('\n')
		length += len(part)
		tooLong := length > maxLine+len("\r\n")
		if errors.Is(err, bufio.ErrBufferFull) {
			if tooLong {
				clear(parts[1:])
			} else {
				parts = append(parts, bytes.Clone(part))
			}
			continue
		}
		switch {
		case tooLong:
			return parts[0], errLongLine
		case length == 0:
			return nil, err
		}
		line := bytes.Join(append(parts, part), nil)
		return bytes.TrimPrefix(bytes.TrimRight(line, " \t\r\n"), []byte("\ufeff")), nil
	}
}
