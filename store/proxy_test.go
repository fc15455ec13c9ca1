package store_test

import (
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

// fault is what a proxy does at the chosen moment.
type fault int

const (
	// kill drops every connection and takes no more, which is all that Postgres sees of a killed client.
	kill fault = iota
	// cut drops every connection, as a network or a pooler does.
	cut
	// freeze holds all traffic until thaw.
	freeze
)

// proxy stands between a store and Postgres. It counts the packets that pass in either
// direction, and strikes in place of passing on a chosen one.
type proxy struct {
	url    string
	struck chan struct{}
	// rewrite, if it is set before the first connection, may replace each packet.
	rewrite func(packet []byte) []byte

	mu        sync.Mutex
	countdown int
	fault     fault
	dead      bool
	thawed    chan struct{}
	conns     []net.Conn
}

func newProxy(t testing.TB, databaseURL string) *proxy {
	t.Helper()
	config := must(pgx.ParseConfig(databaseURL))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{url: fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", config.User, listener.Addr(), config.Database), struck: make(chan struct{})}
	t.Cleanup(func() { _ = listener.Close(); p.drop() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("unix", filepath.Join(config.Host, ".s.PGSQL.5432"))
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, server)
			p.mu.Unlock()
			go p.pass(client, server)
			go p.pass(server, client)
		}
	}()
	return p
}

// strikeAt chooses the nth packet from now.
func (p *proxy) strikeAt(n int, f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.countdown, p.fault = n, f
}

// hasStruck also calls the strike off if it has not come.
func (p *proxy) hasStruck() bool {
	p.strikeAt(0, cut)
	select {
	case <-p.struck:
		return true
	default:
		return false
	}
}

func (p *proxy) thaw() { close(p.thawed) }

func (p *proxy) drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
}

func (p *proxy) pass(from, to net.Conn) {
	defer to.Close()
	for packet := make([]byte, 1<<20); ; {
		n, err := from.Read(packet)
		if err != nil || !p.admit() {
			return
		}
		passed := packet[:n]
		if p.rewrite != nil {
			passed = p.rewrite(passed)
		}
		if _, err := to.Write(passed); err != nil {
			return
		}
	}
}

func (p *proxy) admit() bool {
	p.mu.Lock()
	p.countdown--
	strike := p.countdown == 0
	if strike {
		p.dead = p.fault == kill
		if p.fault == freeze {
			p.thawed = make(chan struct{})
		}
		close(p.struck)
	}
	dead, thawed := p.dead, p.thawed
	p.mu.Unlock()
	if thawed != nil {
		<-thawed
		return true
	}
	if dead || strike {
		p.drop()
	}
	return !dead && !strike
}
