package link

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"time"
)

// Authority vouches for one server and its pods. The server's certificate can only connect, and a pod's can only
// be connected to, under its own name. So no pod can pass for the server, or for another pod.
//
// All keys follow from one secret, so nothing else is stored and nothing runs out.
type Authority struct {
	secret      []byte
	key         ed25519.PrivateKey
	certificate *x509.Certificate
	roots       *x509.CertPool
	server      tls.Certificate
}

// NewAuthority gives the same authority for the same secret.
func NewAuthority(secret []byte) (*Authority, error) {
	a := &Authority{secret: secret, roots: x509.NewCertPool()}
	root, err := a.issue("authority", &x509.Certificate{IsCA: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign})
	if err != nil {
		return nil, err
	}
	a.key, a.certificate = root.PrivateKey.(ed25519.PrivateKey), root.Leaf
	a.roots.AddCert(a.certificate)
	a.server, err = a.issue("server", &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	return a, err
}

func (a *Authority) issue(subject string, template *x509.Certificate) (tls.Certificate, error) {
	seed, err := hkdf.Key(sha256.New, a.secret, nil, subject, ed25519.SeedSize)
	if err != nil {
		return tls.Certificate{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template.Subject, template.SerialNumber, template.BasicConstraintsValid = pkix.Name{CommonName: "berth " + subject}, big.NewInt(1), true
	template.NotBefore, template.NotAfter = time.Unix(0, 0), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC) // RFC 5280, section 4.1.2.5
	issuer, signer := a.certificate, a.key
	if template.IsCA {
		issuer, signer = template, key
	}
	der, err := x509.CreateCertificate(nil, template, issuer, key.Public(), signer)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// ID tells this server from others. It is no secret.
func (a *Authority) ID() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(a.key.Public().(ed25519.PublicKey)))
}

// ServerTLS connects to the pod of that name, and to no other.
func (a *Authority) ServerTLS(pod string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: pod, RootCAs: a.roots, Certificates: []tls.Certificate{a.server}, DynamicRecordSizingDisabled: true,
	}
}

// Identity returns all that a pod needs for PodTLS: its key, its certificate and the authority's, in PEM.
func (a *Authority) Identity(pod string) ([]byte, error) {
	own, err := a.issue("pod "+pod, &x509.Certificate{DNSNames: []string{pod}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}})
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	var text []byte
	for _, block := range []*pem.Block{{Type: "PRIVATE KEY", Bytes: key}, {Type: "CERTIFICATE", Bytes: own.Leaf.Raw}, {Type: "CERTIFICATE", Bytes: a.certificate.Raw}} {
		text = append(text, pem.EncodeToMemory(block)...)
	}
	return text, err
}

// PodTLS accepts the server that issued the identity, and nobody else.
func PodTLS(identity []byte) (*tls.Config, error) {
	own, err := tls.X509KeyPair(identity, identity)
	if err != nil {
		return nil, err
	}
	if len(own.Certificate) != 2 {
		return nil, errors.New("the identity lacks its authority")
	}
	authority, err := x509.ParseCertificate(own.Certificate[1])
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: roots,
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}, nil
}
