package journal

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"

	"github.com/mcpsandbox/mcp-sandbox/application/port"
	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/codec"
	"github.com/mcpsandbox/mcp-sandbox/infrastructure/internal/statedir"
)

// The file is a header followed by frames, and is overwritten in place so that finishing needs no space.
//
//	header: magic, format, phase, whether there may be runs, salt (4 bytes)
//	frame:  length (4 bytes), checksum (4 bytes), payload
//
// The first frame holds the token and the boot id, and each further one an intent. Checksums start
// from the transaction's salt, so what an earlier one left behind does not pass for a frame.
const (
	magic       = "mcp-sandbox journal\n"
	format      = 1
	headerSize  = len(magic) + 7
	frameHeader = 8
	maxIdleSize = 1 << 20 // a file that a large transaction grew is cut back
)

type phase byte

const (
	idle phase = iota
	begun
	committed
)

type header struct {
	phase phase
	runs  bool
	salt  uint32
}

// notes is what the file holds.
type notes struct {
	header
	token string
	end   int64 // where the next frame goes
}

func (h header) encode() []byte {
	data := append(make([]byte, 0, 512), magic...)
	data = append(data, format, byte(h.phase), 0)
	if h.runs {
		data[len(data)-1] = 1
	}
	return binary.LittleEndian.AppendUint32(data, h.salt)
}

func readHeader(file *os.File) (header, error) {
	var data [headerSize]byte
	n, err := file.ReadAt(data[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	if n < headerSize || string(data[:len(magic)]) != magic {
		return header{runs: n > 0}, nil
	}
	fields := data[len(magic):]
	if fields[0] > format {
		return header{}, domain.Unavailable.Errorf("the state directory was written by a newer version of mcp-sandbox; " +
			"upgrade, or set MCP_SANDBOX_STATE_DIR to another directory")
	}
	return header{phase(fields[1]), fields[2] != 0, binary.LittleEndian.Uint32(fields[3:])}, nil
}

func (h header) appendFrame(data, payload []byte) []byte {
	data = binary.LittleEndian.AppendUint32(data, uint32(len(payload)))
	data = binary.LittleEndian.AppendUint32(data, crc32.Update(h.salt, crc32.IEEETable, payload))
	return append(data, payload...)
}

// frames returns the payloads up to the first that is not whole, and the bytes that they take up.
func (h header) frames(data []byte) (payloads [][]byte, size int) {
	for len(data)-size >= frameHeader {
		length, sum := binary.LittleEndian.Uint32(data[size:]), binary.LittleEndian.Uint32(data[size+4:])
		rest := data[size+frameHeader:]
		if length == 0 || int64(length) > int64(len(rest)) || crc32.Update(h.salt, crc32.IEEETable, rest[:length]) != sum {
			break
		}
		payloads = append(payloads, rest[:length])
		size += frameHeader + int(length)
	}
	return payloads, size
}

// Unfinished implements port.Journal.
func (j *Journal) Unfinished() bool {
	file, err := os.Open(j.path)
	if err != nil {
		return errors.Is(err, fs.ErrPermission)
	}
	defer file.Close()
	h, err := readHeader(file)
	return err != nil || h.phase != idle || h.runs
}

// Pending implements port.Journal.
func (j *Journal) Pending() (port.Pending, error) {
	h, err := readHeader(j.file)
	var data []byte
	if err == nil && h.phase != idle {
		data, err = io.ReadAll(io.NewSectionReader(j.file, int64(headerSize), math.MaxInt32))
	}
	if err != nil {
		return port.Pending{}, statedir.Explain("read the journal", err)
	}
	payloads, size := h.frames(data)
	pending := j.decodePending(payloads)
	if len(pending.Intents) == 0 {
		j.notes = &notes{header: header{runs: h.runs}}
		return port.Pending{}, nil
	}
	j.notes = &notes{h, pending.Token, int64(headerSize + size)}
	pending.Committed = h.phase == committed
	return pending, nil
}

func (j *Journal) decodePending(payloads [][]byte) (pending port.Pending) {
	for i, payload := range payloads {
		d := codec.NewDecoder(payload)
		if i == 0 {
			pending.Token = d.Text()
			boot := d.Text()
			pending.Rebooted = boot != j.boot() && boot != "" && j.boot() != ""
			continue
		}
		intent := port.Intent{Step: d.Step(), Draft: d.Path(), Stash: d.Path()}
		if d.Err() != nil {
			break
		}
		pending.Intents = append(pending.Intents, intent)
	}
	return pending
}

// load reads the file once for each hold of the lock.
func (j *Journal) load() (err error) {
	if j.notes == nil {
		_, err = j.Pending()
	}
	return err
}

// Note implements port.Journal.
func (j *Journal) Note(token string, intent port.Intent) error {
	if err := j.load(); err != nil {
		return err
	}
	next := *j.notes
	var data []byte
	if next.phase == idle || next.token != token {
		next = notes{header: header{begun, next.runs, rand.Uint32()}, token: token}
		var first codec.Encoder
		first.Text(token)
		first.Text(j.boot())
		data = next.appendFrame(next.encode(), first)
	}
	payload := make(codec.Encoder, 0, 256)
	payload.Step(intent.Step)
	payload.Path(intent.Draft)
	payload.Path(intent.Stash)
	data = next.appendFrame(data, payload)
	if _, err := j.file.WriteAt(data, next.end); err != nil {
		j.notes = nil
		return statedir.Explain("write the journal", err)
	}
	next.end += int64(len(data))
	*j.notes = next
	return nil
}

// editHeader writes the header if edit changes it.
func (j *Journal) editHeader(edit func(*header)) error {
	if err := j.load(); err != nil {
		return err
	}
	next := j.notes.header
	if edit(&next); next == j.notes.header {
		return nil
	}
	if _, err := j.file.WriteAt(next.encode(), 0); err != nil {
		return statedir.Explain("write the journal", err)
	}
	j.notes.header = next
	return nil
}

// MarkCommitted implements port.Journal.
func (j *Journal) MarkCommitted() error {
	return j.editHeader(func(h *header) {
		if h.phase == begun {
			h.phase = committed
		}
	})
}

// Clear implements port.Journal.
func (j *Journal) Clear() error {
	err := j.editHeader(func(h *header) { h.phase = idle })
	if err == nil && j.notes.end > maxIdleSize {
		_ = j.file.Truncate(maxIdleSize) // only to give space back
	}
	return err
}

// Sync implements port.Journal.
func (j *Journal) Sync() error {
	err := j.file.Sync()
	if err == nil && !j.entrySynced {
		err = statedir.SyncDir(j.dir)
		j.entrySynced = err == nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the state directory was deleted, and the next Lock makes another
	}
	return statedir.Explain("sync the journal", err)
}
