package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// A request that has this long to be answered covers every page; exports extend it as they write.
	answerTimeout   = time.Minute
	shutdownTimeout = 5 * time.Second
	// certificateAge is how soon a renewed certificate comes into use.
	certificateAge = time.Minute
)

// TLS names a certificate and its key. With neither, the server speaks plain HTTP.
type TLS struct {
	CertFile, KeyFile string
}

// Server is a listening HTTP server with time-outs and size limits.
type Server struct {
	listener net.Listener
	server   *http.Server
	secure   bool
}

// Listen binds the address and loads the certificate, so that a fault in either shows at start.
func Listen(address string, files TLS, log *slog.Logger) (*Server, error) {
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       20 * time.Second,
		WriteTimeout:      answerTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	if files != (TLS{}) {
		if files.CertFile == "" || files.KeyFile == "" {
			return nil, errors.New("TLS needs both --tls-cert-file and --tls-key-file")
		}
		certificate := &certificate{files: files, log: log}
		if _, err := certificate.get(nil); err != nil {
			return nil, fmt.Errorf("TLS certificate: %w", err)
		}
		server.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.get}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return &Server{listener, server, server.TLSConfig != nil}, nil
}

// URL is where a browser on the same machine reaches the server.
func (s *Server) URL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.secure {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// Serve answers requests until ctx ends, and then gives those in flight a few seconds to finish.
func (s *Server) Serve(ctx context.Context, handler http.Handler) error {
	s.server.Handler = handler
	server, failed := s.server, make(chan error, 1)
	go func() {
		if s.secure {
			failed <- server.ServeTLS(s.listener, "", "")
		} else {
			failed <- server.Serve(s.listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// certificate reads its files again from time to time, since issuers renew them in place.
type certificate struct {
	files TLS
	log   *slog.Logger

	mutex   sync.Mutex
	current *tls.Certificate
	readAt  time.Time
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.readAt) < certificateAge {
		return c.current, nil
	}
	c.readAt = time.Now()
	switch pair, err := tls.LoadX509KeyPair(c.files.CertFile, c.files.KeyFile); {
	case err == nil:
		c.current = &pair
	case c.current == nil:
		return nil, err
	default:
		c.log.Warn("keeping the previous TLS certificate", "error", err)
	}
	return c.current, nil
}
