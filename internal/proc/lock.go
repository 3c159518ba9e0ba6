package proc

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// A Lock is a kernel file lock. It ends with the last process that has its file
// open, however that process ends, and a child can inherit it.
type Lock struct {
	*os.File
	with *os.File
}

// With returns a lock that lets go of other together with l.
func (l Lock) With(other Lock) Lock { return Lock{l.File, other.File} }

// Close lets go of the lock.
func (l Lock) Close() error {
	l.with.Close() // Most have none. It goes first, so whoever waits for l finds it free.
	return l.File.Close()
}

// ErrLocked says that another process holds the lock.
var ErrLocked = errors.New("locked by another process")

func flock(path string, how int) (Lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Lock{}, err
	}
	if err = syscall.Flock(int(file.Fd()), how); err == nil {
		return Lock{File: file}, nil
	}
	file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrLocked
	}
	return Lock{}, err
}

// TryLock takes the lock at path, unless another process has taken it. It waits
// for those who only probe, as they let go at once.
func TryLock(path string) (Lock, error) {
	for {
		lock, err := Seize(path)
		if !errors.Is(err, ErrLocked) {
			return lock, err
		}
		probe, err := Probe(path)
		if err != nil {
			return Lock{}, err
		}
		probe.Close()
		time.Sleep(time.Millisecond)
	}
}

// Probe returns ErrLocked if the lock is taken. Otherwise nobody can take it
// until the result is closed.
func Probe(path string) (Lock, error) { return flock(path, syscall.LOCK_SH|syscall.LOCK_NB) }

// AwaitLock takes the lock at path as soon as it is free.
func AwaitLock(ctx context.Context, path string) (Lock, error) {
	type result struct {
		lock Lock
		err  error
	}
	taken := make(chan result)
	go func() {
		lock, err := flock(path, syscall.LOCK_EX)
		select {
		case taken <- result{lock, err}:
		case <-ctx.Done():
			lock.Close()
		}
	}()
	select {
	case got := <-taken:
		return got.lock, got.err
	case <-ctx.Done():
		return Lock{}, context.Cause(ctx)
	}
}

// Share waits until nobody has seized the lock at path, and then holds it together with others.
func Share(path string) (Lock, error) { return flock(path, syscall.LOCK_SH) }

// Seize takes the lock at path, unless anybody holds or shares it.
func Seize(path string) (Lock, error) { return flock(path, syscall.LOCK_EX|syscall.LOCK_NB) }
