package rootfs

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

// Trust has the files with which programs trust the authority of a workspace's credentials.
const Trust = "/opt/berth/trust"

const (
	authorityFile = "authority.pem"
	// The others have the system's roots too, since they replace those.
	bundleFile   = "bundle.pem"
	keystoreFile = "bundle.p12"
	wgetFile     = "wgetrc"
)

// bundles are where Debian, Red Hat, SUSE and Alpine keep their roots.
var bundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// TrustFiles returns what is to be in Trust, by name.
func (r Root) TrustFiles(authority *x509.Certificate) (map[string][]byte, error) {
	encode := func(c *x509.Certificate) []byte {
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})
	}
	var bundle bytes.Buffer
	var entries []pkcs12.TrustStoreEntry
	for i, root := range append(r.roots(), authority) {
		bundle.Write(encode(root))
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: root, FriendlyName: fmt.Sprint("root-", i)}) // Java keeps one of each name
	}
	keystore, err := pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
	return map[string][]byte{
		authorityFile: encode(authority), bundleFile: bundle.Bytes(), keystoreFile: keystore,
		wgetFile: []byte(r.read("/etc/wgetrc") + "\nca_certificate = " + Trust + "/" + bundleFile + "\n"),
	}, err
}

// roots are the root's own. One that has none gets the host's, since a program that brings its own would otherwise lose them.
func (r Root) roots() (roots []*x509.Certificate) {
	for _, read := range []func(string) string{r.read, readOnHost} {
		for _, bundle := range bundles {
			for block, rest := pem.Decode([]byte(read(bundle))); block != nil; block, rest = pem.Decode(rest) {
				if root, err := x509.ParseCertificate(block.Bytes); err == nil {
					roots = append(roots, root)
				}
			}
			if len(roots) > 0 {
				return roots
			}
		}
	}
	return nil
}

func readOnHost(path string) string {
	data, _ := os.ReadFile(path) // then the next is tried
	return string(data)
}

// AddTrust points programs at the files in Trust. Most have a variable of their own for that.
func AddTrust(env map[string]string) {
	for name := range strings.FieldsSeq(`SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO REQUESTS_CA_BUNDLE PIP_CERT AWS_CA_BUNDLE CARGO_HTTP_CAINFO
		GRPC_DEFAULT_SSL_ROOTS_FILE_PATH HTTPLIB2_CA_CERTS CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE NIX_SSL_CERT_FILE PERL_LWP_SSL_CA_FILE HEX_CACERTS_PATH`) {
		env[name] = Trust + "/" + bundleFile
	}
	env["NODE_EXTRA_CA_CERTS"], env["DENO_CERT"] = Trust+"/"+authorityFile, Trust+"/"+authorityFile
	env["SYSTEM_WGETRC"], env["UV_NATIVE_TLS"] = Trust+"/"+wgetFile, "true"
}

// AddJavaTrust keeps the options that the variable has already.
func AddJavaTrust(env map[string]string) {
	const options = "JAVA_TOOL_OPTIONS"
	env[options] = strings.TrimSpace("-Djavax.net.ssl.trustStore=" + Trust + "/" + keystoreFile + " " + env[options])
}
