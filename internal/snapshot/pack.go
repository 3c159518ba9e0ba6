package snapshot

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
)

type objectID [sha1.Size]byte

func (id objectID) String() string { return hex.EncodeToString(id[:]) }

func parseID(text string) (id objectID, err error) {
	_, err = hex.Decode(id[:], []byte(text))
	return id, err
}

// objectKind has the numbers that packs use.
type objectKind byte

const (
	treeObject objectKind = 2
	blobObject objectKind = 3
)

func newObjectHash(kind objectKind, size int64) hash.Hash {
	header := []byte("blob ")
	if kind == treeObject {
		header = []byte("tree ")
	}
	sum := sha1.New()
	sum.Write(append(strconv.AppendInt(header, size, 10), 0))
	return sum
}

func hashObject(kind objectKind, content []byte) objectID {
	sum := newObjectHash(kind, int64(len(content)))
	sum.Write(content)
	return objectID(sum.Sum(nil))
}

// pack gathers the new objects of one operation in one file, laid out as
// gitformat-pack(5) says. It does not compress: a project's first snapshot
// copies every file, and deflating them takes many times as long as the copy.
type pack struct {
	store *Store

	mu      sync.Mutex
	file    *os.File
	out     *bufio.Writer
	deflate *zlib.Writer
	offset  uint64
	crc     uint32
	places  map[objectID]place
}

type place struct {
	offset uint64
	crc    uint32
}

const packHeaderSize = 12

// Write is the one way into the file, so that offset and crc are always right.
func (p *pack) Write(data []byte) (int, error) {
	p.offset += uint64(len(data))
	p.crc = crc32.Update(p.crc, crc32.IEEETable, data)
	return p.out.Write(data)
}

func (p *pack) create() (err error) {
	if p.file, err = os.CreateTemp(p.store.packDir(), "tmp_pack_"); err != nil {
		//nolint:errorlint // Wrapped, it would pass for a working file that cannot be read.
		return fmt.Errorf("write to the snapshot store: %v", err)
	}
	p.out, p.places = bufio.NewWriterSize(p.file, 256<<10), map[objectID]place{}
	if p.deflate, err = zlib.NewWriterLevel(p, zlib.NoCompression); err != nil {
		return err
	}
	_, err = p.Write(make([]byte, packHeaderSize)) // finish knows the count
	return err
}

// add stores content under an id that the caller has computed.
func (p *pack) add(id objectID, kind objectKind, content []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, known := p.places[id]; known {
		return nil
	}
	at, err := p.write(kind, int64(len(content)), bytes.NewReader(content))
	if err == nil {
		p.places[id] = at
	}
	return err
}

// addOnce stores a small object that operations tend to repeat.
func (p *pack) addOnce(kind objectKind, content []byte) (objectID, error) {
	id := hashObject(kind, content)
	if p.store.held[id] {
		return id, nil
	}
	p.store.held[id] = true
	return id, p.add(id, kind, content)
}

// addLarge stores a file that is not to be held in memory. It hashes the very
// bytes that it copies, as the file may be changing.
func (p *pack) addLarge(file io.Reader, size int64) (objectID, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sum := newObjectHash(blobObject, size)
	at, err := p.write(blobObject, size, io.TeeReader(io.LimitReader(file, size), sum))
	if err != nil {
		return objectID{}, err
	}
	id := objectID(sum.Sum(nil))
	if _, known := p.places[id]; known {
		return id, p.rewind(at.offset)
	}
	p.places[id] = at
	return id, nil
}

func (p *pack) rewind(offset uint64) error {
	p.offset = offset
	flushed := p.out.Flush()
	_, err := p.file.Seek(int64(offset), io.SeekStart)
	return errors.Join(flushed, err, p.file.Truncate(int64(offset)))
}

func (p *pack) write(kind objectKind, size int64, content io.Reader) (place, error) {
	if p.file == nil {
		if err := p.create(); err != nil {
			return place{}, err
		}
	}
	start := p.offset
	p.crc = 0
	header := []byte{byte(kind)<<4 | byte(size&0xf)}
	if size > 0xf {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(size>>4))
	}
	if _, err := p.Write(header); err != nil {
		return place{}, err
	}
	p.deflate.Reset(p)
	copied, err := io.Copy(p.deflate, content)
	if err == nil && copied != size {
		err = errors.New("it shrank while it was read")
	}
	err = errors.Join(err, p.deflate.Close())
	return place{offset: start, crc: p.crc}, err
}

// finish makes the objects readable, unless the operation failed with cause.
func (p *pack) finish(cause error) error {
	if cause == nil && p.file != nil {
		cause = p.publish()
	}
	if cause == nil {
		return nil
	}
	clear(p.store.held)
	if p.file != nil {
		p.file.Close()
		os.Remove(p.file.Name())
	}
	return cause
}

func (p *pack) publish() error {
	if err := p.out.Flush(); err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.places)))
	if _, err := p.file.WriteAt(header, 0); err != nil {
		return err
	}
	sum := sha1.New()
	if _, err := io.Copy(sum, io.NewSectionReader(p.file, 0, int64(p.offset))); err != nil {
		return err
	}
	checksum := objectID(sum.Sum(nil))
	if _, err := p.file.Write(checksum[:]); err != nil {
		return err
	}
	index, err := os.CreateTemp(p.store.packDir(), "tmp_idx_")
	if err != nil {
		return err
	}
	name := filepath.Join(p.store.packDir(), "pack-"+checksum.String())
	if _, err = index.Write(p.index(checksum)); err == nil {
		// Git sees a pack once it has an index, so the index goes last.
		err = errors.Join(os.Rename(p.file.Name(), name+".pack"), os.Rename(index.Name(), name+".idx"))
	}
	if err != nil {
		index.Close()
		os.Remove(index.Name())
		return err
	}
	// The run goes on while the disk catches up.
	p.store.syncing.Go(func() error {
		return errors.Join(p.file.Sync(), index.Sync(), p.file.Close(), index.Close())
	})
	return nil
}

// index is the pack's .idx file, version 2.
func (p *pack) index(checksum objectID) []byte {
	ids := slices.SortedFunc(maps.Keys(p.places), func(a, b objectID) int { return bytes.Compare(a[:], b[:]) })
	big := binary.BigEndian
	var fanout, names, crcs, offsets, farOffsets []byte
	count := 0
	for first := range 256 {
		for count < len(ids) && int(ids[count][0]) == first {
			count++
		}
		fanout = big.AppendUint32(fanout, uint32(count))
	}
	const far = 1 << 31
	for _, id := range ids {
		at := p.places[id]
		names, crcs = append(names, id[:]...), big.AppendUint32(crcs, at.crc)
		if at.offset < far {
			offsets = big.AppendUint32(offsets, uint32(at.offset))
			continue
		}
		offsets = big.AppendUint32(offsets, far|uint32(len(farOffsets)/8))
		farOffsets = big.AppendUint64(farOffsets, at.offset)
	}
	index := slices.Concat([]byte("\xfftOc\x00\x00\x00\x02"), fanout, names, crcs, offsets, farOffsets, checksum[:])
	sum := sha1.Sum(index)
	return append(index, sum[:]...)
}
