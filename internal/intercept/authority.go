package intercept

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"net"
	"sync"
	"time"
)

const (
	// A host's certificate is used for a day, and is valid long around that, since the workspace's programs may fake their clock.
	leafUse    = 24 * time.Hour
	leafMargin = 90 * 24 * time.Hour
	// maxLeaves bounds what a wildcard among the hosts can make the daemon keep.
	maxLeaves = 256
)

// Authority signs for the hosts of one workspace's credentials. Only that workspace trusts it.
type Authority struct {
	Certificate *x509.Certificate
	key         *ecdsa.PrivateKey

	mu     sync.Mutex
	leaves map[string]*tls.Certificate
}

// NewAuthority takes 32 secret bytes. The same ones give an authority that the same programs trust, so nothing else need be stored.
func NewAuthority(workspace string, seed []byte) (*Authority, error) {
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), seed)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{Organization: []string{"berth"}, OrganizationalUnit: []string{workspace}, CommonName: "berth credentials"},
		NotBefore: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(2120, 1, 1, 0, 0, 0, 0, time.UTC),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	a := &Authority{key: key, leaves: map[string]*tls.Certificate{}}
	a.Certificate, err = a.sign(template, template, key)
	return a, err
}

// Seed returns what NewAuthority was given.
func (a *Authority) Seed() ([]byte, error) { return a.key.Bytes() }

func (a *Authority) sign(template, issuer *x509.Certificate, key *ecdsa.PrivateKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// certify returns a certificate for a name or an address.
func (a *Authority) certify(host string) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if leaf := a.leaves[host]; leaf != nil && now.Sub(leaf.Leaf.NotBefore.Add(leafMargin)).Abs() < leafUse {
		return leaf, nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"berth"}}, DNSNames: []string{host}, NotBefore: now.Add(-leafMargin), NotAfter: now.Add(leafMargin),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	if address := net.ParseIP(host); address != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{address}
	}
	leaf, err := a.sign(template, a.Certificate, key)
	if err != nil {
		return nil, err
	}
	if len(a.leaves) >= maxLeaves {
		clear(a.leaves)
	}
	a.leaves[host] = &tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf}
	return a.leaves[host], nil
}
