package main

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

func serveSuite() suite {
	againstMount := func(title, view string) func(*bench) {
		return func(b *bench) { b.serveAgainstMount(title, "flights/"+view) }
	}
	return suite{"serve", "the same files over HTTP", []workload{
		{"serve-narrow", againstMount("2 columns of 6% of the rows, CSV", "where/dep_delay.gt.60/select/carrier,dep_delay/data.csv")},
		{"serve-years", againstMount("All columns of three years, CSV", threeYears)},
		{"serve-late", againstMount("All columns of 6% of the rows, Parquet", "where/dep_delay.gt.60/data.parquet")},
		{"serve-five", againstMount("5 columns, Parquet", "select/flight_date,carrier,origin,dep_delay,fare/data.parquet")},
		{"serve-clients", func(b *bench) { b.manyClients(1 << 30) }},
		{"serve-clients-small", func(b *bench) { b.manyClients(256 << 20) }},
	}}
}

func (b *bench) withServer(flags []string, use func(mount) error) {
	b.withDaemon([]string{"serve", "--listen", "127.0.0.1:0", b.data}, flags, use)
}

// get gives the body of a file to read.
func (m mount) get(path string, read func(io.Reader) error) error {
	response, err := http.Get(m.url + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s: %s", path, response.Status, message)
	}
	return read(response.Body)
}

func (b *bench) serveAgainstMount(title, path string) {
	b.table("flights.parquet")
	fetch := func(to io.Writer) (s sample) {
		b.withServer(nil, func(m mount) (err error) {
			s, err = m.measure(func() error {
				return m.get(path, func(body io.Reader) error {
					_, err := io.CopyBuffer(struct{ io.Writer }{to}, body, readBuffer)
					return err
				})
			})
			return err
		})
		return s
	}
	r := reading{name: "the mount", paths: paths(path)}
	served, mounted := contender{outcome{name: "serve"}, func() sample { return fetch(io.Discard) }}, b.timed(r)
	servedSum, mountedSum := crc32.NewIEEE(), crc32.NewIEEE()
	fetch(servedSum)
	b.once(r, mountedSum)
	served.answer, mounted.answer = fmt.Sprint(servedSum.Sum32()), fmt.Sprint(mountedSum.Sum32())
	o := b.inTurns(served, mounted)
	b.compare(title, o[0], o[1])
}

// manyClients has all the clients' scans under way at once.
func (b *bench) manyClients(memory int64) {
	const clients = 200
	b.table("flights.parquet")
	total, _ := strconv.Atoi(strings.TrimSpace(b.text(reading{paths: paths("flights/count")})))
	rows := total / clients
	var s sample
	b.withServer([]string{"--memory", fmt.Sprint(memory)}, func(m mount) (err error) {
		var begun, ended sync.WaitGroup
		begun.Add(clients)
		failures := make([]error, clients)
		client := func(i int) error {
			begin := sync.OnceFunc(begun.Done)
			defer begin()
			return m.get(fmt.Sprintf("flights/offset/%d/limit/%d/data.csv", i*rows, rows), func(body io.Reader) error {
				buffered := bufio.NewReaderSize(body, 64<<10)
				_, _ = buffered.Peek(buffered.Size()) // the copy meets any failure again
				begin()
				begun.Wait()
				var read tally
				if _, err := buffered.WriteTo(&read); err != nil || read.lines == rows+1 {
					return err
				}
				return fmt.Errorf("client %d got %d lines, want %d", i, read.lines, rows+1)
			})
		}
		s, err = m.measure(func() error {
			for i := range clients {
				ended.Go(func() { failures[i] = client(i) })
			}
			ended.Wait()
			return errors.Join(failures...)
		})
		return err
	})
	limit := outcome{name: "`--memory`", sample: sample{Peak: float64(memory)}}
	b.cost("200 clients at once, all the rows as CSV: memory", s.Peak/limit.Peak, outcome{sample: s}, limit)
}
