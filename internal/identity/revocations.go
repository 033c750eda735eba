package identity

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/ssh"

	"github.com/berth-ssh/berth/internal/textfile"
)

// The key revocation list of OpenSSH's PROTOCOL.krl.
const (
	krlMagic = "SSHKRL\n\x00\x00\x00\x00\x01" // with format version 1

	krlCertificates = 1
	krlKeys         = 2
	krlSHA1         = 3
	krlSignature    = 4
	krlSHA256       = 5

	krlSerials      = 0x20
	krlSerialRange  = 0x21
	krlSerialBitmap = 0x22
	krlKeyIDs       = 0x23
)

// Revocations are keys and certificates that may not sign in. The zero value is empty.
type Revocations struct {
	// digests are SHA-1 and SHA-256 hashes of keys.
	digests      map[string]bool
	certificates []func(*ssh.Certificate) bool
}

// ParseRevocations reads public keys, one to a line, or a list made by `ssh-keygen -k`.
func ParseRevocations(data []byte) (Revocations, error) {
	r := Revocations{digests: map[string]bool{}}
	if bytes.HasPrefix(data, []byte("SSHKRL")) {
		if !r.readKRL(data) {
			return r, errors.New("this key revocation list is damaged, or has a section that berth does not know")
		}
		return r, nil
	}
	text := textfile.Decode(data)
	if err := wrongFormat(text); err != nil {
		return r, err
	}
	for number, line := range keyLines(text) {
		// A key too weak to be accepted may be listed all the same.
		key, err := parseLine(line)
		if err != nil {
			return r, fmt.Errorf("line %d: %w", number, err)
		}
		if cert, ok := key.Public.(*ssh.Certificate); ok {
			key.Public = cert.Key
		}
		r.addKey(key.Public.Marshal())
	}
	return r, nil
}

func (r *Revocations) addKey(blob []byte) {
	digest := sha256.Sum256(blob)
	r.digests[string(digest[:])] = true
}

// Covers reports whether a key is revoked. A certificate also goes with its key or its authority.
func (r Revocations) Covers(key ssh.PublicKey) bool {
	if cert, ok := key.(*ssh.Certificate); ok {
		return r.Covers(cert.Key) || r.Covers(cert.SignatureKey) ||
			slices.ContainsFunc(r.certificates, func(revoked func(*ssh.Certificate) bool) bool { return revoked(cert) })
	}
	if len(r.digests) == 0 {
		return false
	}
	long, short := sha256.Sum256(key.Marshal()), sha1.Sum(key.Marshal())
	return r.digests[string(long[:])] || r.digests[string(short[:])]
}

// field reads an SSH string.
func field(from *cryptobyte.String) (value cryptobyte.String, ok bool) {
	var length uint32
	ok = from.ReadUint32(&length) && from.ReadBytes((*[]byte)(&value), int(length))
	return value, ok
}

// fields calls f for each SSH string of a list.
func fields(list cryptobyte.String, f func([]byte)) bool {
	for !list.Empty() {
		value, ok := field(&list)
		if !ok {
			return false
		}
		f(value)
	}
	return true
}

// sections calls f for each pair of a type byte and an SSH string.
func sections(list cryptobyte.String, f func(kind uint8, body cryptobyte.String) bool) bool {
	for !list.Empty() {
		var kind uint8
		list.ReadUint8(&kind)
		if kind == krlSignature { // only signatures follow, and the file is trusted as it stands
			return true
		}
		if body, ok := field(&list); !ok || !f(kind, body) {
			return false
		}
	}
	return true
}

func (r *Revocations) readKRL(data cryptobyte.String) bool {
	const versionDateFlags = 3 * 8
	if !strings.HasPrefix(string(data), krlMagic) || !data.Skip(len(krlMagic)+versionDateFlags) {
		return false
	}
	_, reserved := field(&data)
	_, comment := field(&data)
	return reserved && comment && sections(data, func(kind uint8, body cryptobyte.String) bool {
		switch kind {
		case krlCertificates:
			return r.readCertificates(body)
		case krlKeys:
			return fields(body, r.addKey)
		case krlSHA1, krlSHA256:
			return fields(body, func(digest []byte) { r.digests[string(digest)] = true })
		}
		return false
	})
}

func (r *Revocations) readCertificates(data cryptobyte.String) bool {
	authority, hasAuthority := field(&data) // empty for any
	_, reserved := field(&data)
	revoke := func(matches func(*ssh.Certificate) bool) {
		r.certificates = append(r.certificates, func(cert *ssh.Certificate) bool {
			return matches(cert) && (authority.Empty() || bytes.Equal(authority, cert.SignatureKey.Marshal()))
		})
	}
	revokeSerials := func(first, last uint64) {
		revoke(func(cert *ssh.Certificate) bool { return first <= cert.Serial && cert.Serial <= last })
	}
	return hasAuthority && reserved && sections(data, func(kind uint8, body cryptobyte.String) bool {
		var first, last uint64
		switch {
		case kind == krlSerials:
			for body.ReadUint64(&first) {
				revokeSerials(first, first)
			}
		case kind == krlSerialRange && body.ReadUint64(&first) && body.ReadUint64(&last):
			revokeSerials(first, last)
		case kind == krlSerialBitmap && body.ReadUint64(&first):
			number, ok := field(&body)
			bits := new(big.Int).SetBytes(number)
			revoke(func(cert *ssh.Certificate) bool {
				return cert.Serial >= first && cert.Serial-first < uint64(bits.BitLen()) && bits.Bit(int(cert.Serial-first)) == 1
			})
			return ok && body.Empty()
		case kind == krlKeyIDs:
			return fields(body, func(id []byte) { revoke(func(cert *ssh.Certificate) bool { return cert.KeyId == string(id) }) })
		default:
			return false
		}
		return body.Empty()
	})
}
