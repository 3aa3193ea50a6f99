package host

import (
	"hash/fnv"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/mcpsandbox/mcp-sandbox/infrastructure/isolation/internal/message"
)

// certificateVariables name the authorities that programs are to trust.
var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
	"PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE", "npm_config_cafile", "NPM_CONFIG_CAFILE",
}

// Certificates carries the user's certificate authorities over to commands. A file that they do not see already is
// copied into their HOME with nothing but its certificates, since people keep a private key in the same file.
type Certificates struct {
	layout *Layout
	Files  []message.File // in HOME
}

// NewCertificates returns a Certificates that has carried nothing yet.
func NewCertificates(layout *Layout) *Certificates { return &Certificates{layout: layout} }

// CarryVariables returns the user's variables, as NAME=value, with the values that Carry gives.
func (c *Certificates) CarryVariables() (env []string) {
	for _, name := range certificateVariables {
		var carried []string
		for item := range strings.SplitSeq(os.Getenv(name), ":") {
			if item = c.Carry(item); item != "" {
				carried = append(carried, item)
			}
		}
		if len(carried) > 0 {
			env = append(env, name+"="+strings.Join(carried, ":"))
		}
	}
	return env
}

// Carry returns the path at which commands find a file or directory of certificates, where ~ is their HOME.
// It returns "" if there are none.
func (c *Certificates) Carry(name string) string {
	resolved, ok := c.layout.Resolve(name)
	if resolved == c.layout.Root || ok && c.layout.shows(resolved) {
		c.layout.reach(name)
		return name
	}
	if !ok {
		return ""
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(resolved))
	copied, before := ".certificates/"+strconv.FormatUint(uint64(hash.Sum32()), 16), len(c.Files)
	if entries, err := os.ReadDir(resolved); err == nil {
		for _, entry := range entries {
			c.copy(path.Join(resolved, entry.Name()), path.Join(copied, entry.Name()))
		}
	} else {
		copied += ".pem"
		c.copy(resolved, copied)
	}
	if len(c.Files) == before {
		return ""
	}
	return "~/" + copied
}

func (c *Certificates) copy(from, to string) {
	var kept strings.Builder
	for _, block := range strings.Split(c.layout.ReadSettings(from), "-----BEGIN ")[1:] {
		kind, _, _ := strings.Cut(block, "-----")
		if body, _, ends := strings.Cut(block, "-----END "); ends && strings.HasSuffix(kind, "CERTIFICATE") {
			kept.WriteString("-----BEGIN " + body + "-----END " + kind + "-----\n")
		}
	}
	if kept.Len() > 0 {
		c.Files = append(c.Files, message.File{Path: to, Mode: message.ModeFile, Content: kept.String()})
	}
}
