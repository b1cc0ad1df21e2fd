//go:build linux

package main

import (
	"bufio"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// A client sends the daemon one of these lines. The daemon may be of another release.
const (
	askStatus     = "status\n"      // the daemon answers with text, and closes
	askStatusJSON = "status json\n" // the same, with a mountStatus
	askChange     = "change\n"      // a change follows; the daemon answers with a changeReply, and closes
	askExit       = "exit?\n"       // the daemon answers with one byte, and closes only by ending

	controlTimeout  = 30 * time.Second
	maxRequestBytes = 16 << 20
)

// controlAddress is in Linux's abstract namespace: it needs no folder that both sides
// agree on, and vanishes with the daemon. Such a socket has no permissions, so each
// side checks who the other is.
func controlAddress(mount *mountinfo.Info) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("@prunefs/%d:%d", mount.Major, mount.Minor)}
}

// listenForControl answers for a mount until it is closed.
func listenForControl(mount *mountinfo.Info, daemon *runningMount) (io.Closer, error) {
	listener, err := net.ListenUnix("unix", controlAddress(mount))
	// The device's number may come from a mount whose daemon is only now ending.
	for tries := 0; errors.Is(err, syscall.EADDRINUSE) && tries < 100; tries++ {
		time.Sleep(20 * time.Millisecond)
		listener, err = net.ListenUnix("unix", controlAddress(mount))
	}
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			switch client, err := listener.AcceptUnix(); {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // out of descriptors, for now
				time.Sleep(time.Second)
			default:
				go daemon.answer(client)
			}
		}
	}()
	return listener, nil
}

func (m *runningMount) answer(client *net.UnixConn) {
	defer client.Close()
	uid, err := peerUser(client)
	if err != nil || (uid != os.Geteuid() && uid != 0) {
		return
	}
	_ = client.SetDeadline(time.Now().Add(2 * controlTimeout))
	request, reply := bufio.NewReader(io.LimitReader(client, maxRequestBytes)), json.NewEncoder(client)
	reply.SetIndent("", "  ")
	reply.SetEscapeHTML(false)
	switch question, _ := request.ReadString('\n'); question {
	case askStatus:
		m.status().writeText(client)
	case askStatusJSON:
		_ = reply.Encode(m.status()) // the client has left
	case askChange:
		var c change
		if gob.NewDecoder(request).Decode(&c) == nil {
			_ = client.SetDeadline(time.Time{})
			_ = reply.Encode(m.change(c, uid))
		}
	case askExit:
		fmt.Fprintln(client)
		_, _ = io.Copy(io.Discard, client)
	}
}

// exchange sends a question to a mount's daemon, and returns its whole answer.
func exchange(mount *mountinfo.Info, question string) ([]byte, error) {
	daemon, err := askDaemon(mount, question)
	if err != nil {
		return nil, err
	}
	defer daemon.Close()
	if strings.HasPrefix(question, askChange) { // giving up would not stop the change, and the daemon has its own limit
		_ = daemon.SetDeadline(time.Time{})
	}
	answer, err := io.ReadAll(daemon)
	if len(answer) == 0 && (err == nil || errors.Is(err, syscall.ECONNRESET)) {
		err = fmt.Errorf("the daemon of %s gave no answer; if it is of an older release, mount again", mount.Mountpoint)
	}
	return answer, err
}

// askDaemon sends a question to a mount's daemon, and returns the connection to read from.
func askDaemon(mount *mountinfo.Info, question string) (net.Conn, error) {
	owner := ownerOf(mount)
	if me := os.Geteuid(); me != owner && me != 0 {
		return nil, fmt.Errorf("permission denied: %s was mounted by user %d", mount.Mountpoint, owner)
	}
	daemon, err := net.DialUnix("unix", nil, controlAddress(mount))
	if err != nil && isDead(mount) {
		return nil, fmt.Errorf("the daemon of %s has died; run 'prunefs unmount %[1]s', or mount again", mount.Mountpoint)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach the daemon of %s: %w", mount.Mountpoint, err)
	}
	if uid, peerErr := peerUser(daemon); peerErr != nil || uid != owner {
		err = fmt.Errorf("the control socket of %s is not held by the user who mounted it", mount.Mountpoint)
	} else {
		_ = daemon.SetDeadline(time.Now().Add(controlTimeout))
		_, err = io.WriteString(daemon, question)
	}
	if err != nil {
		return nil, errors.Join(err, daemon.Close())
	}
	return daemon, nil
}

func peerUser(connection *net.UnixConn) (int, error) {
	raw, err := connection.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) { peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(err, peerErr); err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}
