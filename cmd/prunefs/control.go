package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
)

// A client sends the daemon one of these lines.
const (
	askStatus = "status\n" // the daemon answers with text, and closes
	askExit   = "exit?\n"  // the daemon answers with one byte, and closes only by ending

	controlTimeout = 30 * time.Second
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show a mount's running scans, cache use and recent errors",
		ArgsUsage: "MOUNTPOINT",
		Description: `Only the user who mounted, and root, may ask.

Example:
  watch prunefs status mnt`,
		Action: func(c *cli.Context) error {
			mount, err := mountOfArgument(c)
			if err != nil {
				return err
			}
			daemon, err := askDaemon(mount, askStatus)
			if err != nil {
				return err
			}
			defer daemon.Close()
			n, err := io.Copy(os.Stdout, daemon)
			if n == 0 && err == nil {
				err = fmt.Errorf("the daemon of %s gave no answer", mount.Mountpoint)
			}
			return err
		},
	}
}

// controlAddress is in Linux's abstract namespace: it needs no folder that both sides
// agree on, and vanishes with the daemon. Such a socket has no permissions, so each
// side checks who the other is.
func controlAddress(mount *mountinfo.Info) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("@prunefs/%d:%d", mount.Major, mount.Minor)}
}

// listenForControl answers for a mount until it is closed.
func listenForControl(mount *mountinfo.Info, status func() string) (io.Closer, error) {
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
				go answer(client, status)
			}
		}
	}()
	return listener, nil
}

func answer(client *net.UnixConn, status func() string) {
	defer client.Close()
	if uid, err := peerUser(client); err != nil || (uid != os.Geteuid() && uid != 0) {
		return
	}
	_ = client.SetDeadline(time.Now().Add(2 * controlTimeout))
	switch question, _ := bufio.NewReader(io.LimitReader(client, 64)).ReadString('\n'); question {
	case askStatus:
		fmt.Fprint(client, status())
	case askExit:
		fmt.Fprintln(client)
		_, _ = io.Copy(io.Discard, client)
	}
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
		err = fmt.Errorf("the status socket of %s is not held by the user who mounted it", mount.Mountpoint)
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
	if err = errors.Join(err, peerErr); err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}
