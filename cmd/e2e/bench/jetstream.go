package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"creatura/cmd/e2e/e2etest"
)

// natsServer is a server process with file storage, in a JetStream domain of its own.
type natsServer struct {
	jetstream.JetStream
	url  string
	stop func()
}

func (b *bench) startNATS(domain, jetStreamOptions, extraConfig string) natsServer {
	if b.natsBinary == "" {
		var err error
		b.natsBinary, err = e2etest.BuildPackage(b.tempDirectory, "github.com/nats-io/nats-server/v2")
		b.requireNoError(err)
	}
	vessel := b.newVessel(domain)
	address := "127.0.0.1:" + b.findFreePorts(1)[0]
	config := fmt.Sprintf("listen: %q\njetstream {store_dir: %q, domain: %s, %s}\n%s\n", address, vessel.Dir, domain,
		jetStreamOptions, extraConfig)
	b.requireNoError(os.WriteFile(vessel.Path("nats.conf"), []byte(config), 0o600))
	process := vessel.NewProgramCommand(b.natsBinary, "-c", "nats.conf")
	b.requireNoError(process.Start())
	server := natsServer{url: address, stop: func() { e2etest.KillProcess(process) }}
	b.Cleanup(server.stop)
	server.JetStream = b.connectNATS(address)
	return server
}

func (b *bench) connectNATS(url string) jetstream.JetStream {
	var conn *nats.Conn
	var err error
	b.waitUntil(20*time.Millisecond, func() bool {
		conn, err = nats.Connect(url)
		return err == nil
	})
	b.Cleanup(conn.Close)
	jetStream, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(2000))
	b.requireNoError(err)
	return jetStream
}

func (b *bench) createStream(server natsServer, config jetstream.StreamConfig) jetstream.Stream {
	config.Name = "log"
	config.Storage = jetstream.FileStorage
	stream, err := server.CreateStream(context.Background(), config)
	b.requireNoError(err)
	return stream
}

// writeCertificate writes a key and its self-signed certificate for 127.0.0.1 to one file, and returns its path.
func (b *bench) writeCertificate() string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	b.requireNoError(err)
	template := &x509.Certificate{
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:              time.Now().Add(24 * time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	b.requireNoError(err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	b.requireNoError(err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})
	path := b.tempDirectory + "/nats.pem"
	b.requireNoError(os.WriteFile(path, append(certPEM, keyPEM...), 0o600))
	return path
}

// prepareMirror fills a stream, and returns a function that times a new server as it mirrors the stream over TLS.
func (b *bench) prepareMirror(messageCount, messageBytes int) (timeMirror func() time.Duration, stop func()) {
	certPath := b.writeCertificate()
	leafAddress := "127.0.0.1:" + b.findFreePorts(1)[0]
	// By default a leaf connection compresses more as its round trips get longer, so on busy cores it almost stops.
	const sourceFormat = "leafnodes {listen: %q, compression: off, tls {cert_file: %[2]q, key_file: %[2]q}}"
	sourceConfig := fmt.Sprintf(sourceFormat, leafAddress, certPath)
	source := b.startNATS("source", "", sourceConfig)
	b.createStream(source, jetstream.StreamConfig{Subjects: []string{"log.*"}})
	payload := make([]byte, messageBytes)
	for i := range messageCount {
		rand.Read(payload)
		_, err := source.PublishAsync(fmt.Sprint("log.", i%writerCount), payload, jetstream.WithStallWait(time.Minute))
		b.requireNoError(err)
	}
	<-source.PublishAsyncComplete()
	replicaConfig := fmt.Sprintf(`leafnodes {remotes: [{url: "tls://%s", tls {ca_file: %q}}]}`, leafAddress, certPath)
	return func() time.Duration {
		replica := b.startNATS("copy", "", replicaConfig)
		defer replica.stop()
		b.waitUntil(20*time.Millisecond, func() bool { // so that the mirror's first attempt succeeds
			_, err := replica.Conn().Request("$JS.source.API.INFO", nil, time.Second)
			return err == nil
		})
		startedAt := time.Now()
		config := jetstream.StreamConfig{Mirror: &jetstream.StreamSource{Name: "log", Domain: "source"}}
		stream := b.createStream(replica, config)
		b.waitUntil(20*time.Millisecond, func() bool {
			info, err := stream.Info(context.Background())
			return err == nil && info.State.Msgs == uint64(messageCount)
		})
		return time.Since(startedAt)
	}, source.stop
}

// printJetStreamComparison prints the throughput of creatura and of JetStream. Each sample timed operationCount
// operations.
func printJetStreamComparison(name string, operationCount int, comparison e2etest.Comparison) {
	natsRate := samples(comparison.Peer).formatRate(operationCount)
	printResult(
		name,
		samples(comparison.Own).formatRate(operationCount),
		"JetStream "+natsRate+": "+comparison.FormatSpeedup(),
	)
}
