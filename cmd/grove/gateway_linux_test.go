package main

import (
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// A gateway is a household's router that forwards ports on request.
type gateway struct {
	*testing.T
	household
	released atomic.Bool
}

func (g *gateway) forward(outer uint16, host string, port uint16) {
	argv := append(g.router.enter(), "nft", forwardRule(outer, fmt.Sprint(host, ":", port)))
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		g.Errorf("%v: %s", err, out)
	}
}

// open makes a socket in the router's namespace.
func (g *gateway) open(listen func() error) {
	failed := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that no other goroutine runs in the namespace
		file, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", g.router))
		if err == nil {
			err = unix.Setns(int(file.Fd()), unix.CLONE_NEWNET)
			_ = file.Close()
		}
		if err == nil {
			err = listen()
		}
		failed <- err
	}()
	if err := <-failed; err != nil {
		g.Fatal(err)
	}
}

func (g *gateway) serveUDP(listen func() (*net.UDPConn, error), answer func(request []byte, from net.IP) []byte) {
	var socket *net.UDPConn
	g.open(func() (err error) {
		socket, err = listen()
		return err
	})
	var serving sync.WaitGroup
	g.Cleanup(func() {
		_ = socket.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for request := make([]byte, 1500); ; {
			size, from, err := socket.ReadFromUDP(request)
			if err != nil {
				return
			}
			_, _ = socket.WriteTo(answer(request[:size], from.IP), from) // the client asks again
		}
	})
}

// serveNATPMP grants the port after the one that is asked for.
func (g *gateway) serveNATPMP() {
	listen := func() (*net.UDPConn, error) { return net.ListenUDP("udp4", &net.UDPAddr{Port: 5351}) }
	g.serveUDP(listen, func(request []byte, from net.IP) []byte {
		head := []byte{0, 128 + request[1], 0, 0, 0, 0, 0, 1}
		if request[1] == 0 {
			return append(head, net.ParseIP(g.outside).To4()...)
		}
		if port := binary.BigEndian.Uint16(request[4:]); binary.BigEndian.Uint32(request[8:]) == 0 {
			g.released.Store(true)
		} else {
			g.forward(port+1, from.String(), port)
			binary.BigEndian.PutUint16(request[6:], port+1)
		}
		return append(head, request[4:]...)
	})
}

// serveUPnP refuses a mapping to the same port, as if another machine had it.
func (g *gateway) serveUPnP() {
	const service, location = "urn:schemas-upnp-org:service:WANIPConnection:1", "192.168.1.1:5000"
	g.serveUDP(func() (*net.UDPConn, error) {
		lan, err := net.InterfaceByName("lan")
		if err != nil {
			return nil, err
		}
		return net.ListenMulticastUDP("udp4", lan, &net.UDPAddr{IP: net.IPv4(239, 255, 255, 250), Port: 1900})
	}, func([]byte, net.IP) []byte {
		return []byte("HTTP/1.1 200 OK\r\nST: " + service + "\r\nUSN: uuid:router\r\nLOCATION: http://" + location + "/\r\n\r\n")
	})

	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Outer uint16 `xml:"Body>AddPortMapping>NewExternalPort"`
			Port  uint16 `xml:"Body>AddPortMapping>NewInternalPort"`
			Host  string `xml:"Body>AddPortMapping>NewInternalClient"`
		}
		switch action := r.Header.Get("SOAPAction"); {
		case xml.NewDecoder(r.Body).Decode(&asked) != nil:
			_, _ = fmt.Fprintf(w, `<root xmlns="urn:schemas-upnp-org:device-1-0"><device><serviceList><service>
				<serviceType>%s</serviceType><controlURL>/</controlURL></service></serviceList></device></root>`, service)
			return
		case strings.Contains(action, "DeletePortMapping"):
			g.released.Store(true)
		case asked.Outer != asked.Port:
			g.forward(asked.Outer, asked.Host, asked.Port)
		case asked.Port != 0:
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		_, _ = fmt.Fprintf(w, `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Response>
			<NewExternalIPAddress>%s</NewExternalIPAddress></Response></Body></Envelope>`, g.outside)
	})}
	g.open(func() error {
		listener, err := net.Listen("tcp4", location)
		if err == nil {
			go func() { _ = server.Serve(listener) }()
		}
		return err
	})
	g.Cleanup(func() { _ = server.Close() })
}
