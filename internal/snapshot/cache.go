package snapshot

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The cache carries a scanner's nodes over to the next run on the same folder.
// It is derived data: one that is missing, torn or of another layout costs a
// reading of every file, and nothing else.
const cacheMagic = "farm stat cache 1\n"

var little = binary.LittleEndian

func (s *Scanner) cacheFile() string {
	return filepath.Join(s.store.dir, "stat-"+hashObject(blobObject, []byte(s.root)).String()[:16])
}

// Save keeps what the scanner knows for the next run.
func (s *Scanner) Save() error {
	if !s.unsaved {
		return nil
	}
	data := s.top.encode([]byte(cacheMagic))
	data = little.AppendUint32(data, crc32.ChecksumIEEE(data))
	// The cache vouches that the store has each object, so they reach the disk first.
	if err := s.store.syncing.Wait(); err != nil {
		return err
	}
	s.unsaved = false
	return os.WriteFile(s.cacheFile(), data, 0o600)
}

func (s *Scanner) loadCache() *node {
	data, err := os.ReadFile(s.cacheFile())
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != little.Uint32(data[end:]) ||
		!strings.HasPrefix(string(data[:min(end, len(cacheMagic))]), cacheMagic) {
		return nil
	}
	top := new(node)
	top.decode(data[len(cacheMagic):end])
	return top
}

func (n *node) encode(data []byte) []byte {
	if cap(data)-len(data) < 512 {
		data = slices.Grow(data, len(data)+512) // append alone grows large slices by a quarter
	}
	for _, number := range [...]int64{n.stamp.Changed, n.stamp.Modified, n.stamp.Size, int64(n.stamp.Inode)} {
		data = little.AppendUint64(data, uint64(number))
	}
	data = little.AppendUint32(little.AppendUint32(data, n.stamp.Mode), uint32(len(n.kids)))
	data = little.AppendUint16(data, uint16(len(n.name)))
	var settled byte
	if n.settled {
		settled = 1
	}
	data = append(append(append(data, byte(n.standing), settled), n.id[:]...), n.name...)
	for i := range n.kids {
		data = n.kids[i].encode(data)
	}
	return data
}

// decode reads one node, and returns the bytes that follow it.
func (n *node) decode(data []byte) []byte {
	n.stamp = stamp{
		Changed: int64(little.Uint64(data)), Modified: int64(little.Uint64(data[8:])), Size: int64(little.Uint64(data[16:])),
		Inode: little.Uint64(data[24:]), Mode: little.Uint32(data[32:]),
	}
	n.kids = make([]node, little.Uint32(data[36:]))
	nameEnd := 64 + int(little.Uint16(data[40:]))
	n.standing, n.settled, n.id, n.name = standing(data[42]), data[43] == 1, objectID(data[44:64]), string(data[64:nameEnd])
	data = data[nameEnd:]
	for i := range n.kids {
		data = n.kids[i].decode(data)
	}
	return data
}
