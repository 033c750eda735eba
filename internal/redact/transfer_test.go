package redact

import "testing"

func TestIsTransfer(t *testing.T) {
	for _, command := range []string{
		"scp -t .",
		"scp -v -r -p -d -t -- -odd",
		"scp -f ~/logs/*.txt",
		"/usr/bin/scp -prf 'a file' \"another one\" {a,b}",
		"rsync --server -vlogDtpre.iLsfxCIvu . dir/",
		`rsync --server --sender -logDtpre30.14iLsfxC --delete --log-format=%i . a\ file ~/*.c`,
		"rsync --server -slogDtpre.iLsfxCIvu",
		"git-upload-pack 'shop.git'",
		`git-receive-pack 'it'\''s'\!'.git'`,
		"git upload-pack '~/shop'",
		`scp -f '$a (1);' "b's (2)" \$c\ \(3\)`,
		"/usr/lib/git-core/git-upload-archive '/workspace/shop'\n",
	} {
		if !IsTransfer(command) {
			t.Errorf("%q is a transfer", command)
		}
	}
	for _, command := range []string{
		"", "env", "scp", "echo scp -t .", "scp -t 'open",
		"scp file host:", "scp file -t host:", "scp -S prog -t .", "scp -t . -oProxyCommand=env",
		"scp -t .; env", "scp -t . && env", "scp -t . | cat", "scp -t .\nenv", "scp -t . &", "! scp -t .", "(scp -t .)",
		"scp -t . 2>&1", "scp -f $TOKEN", `scp -f "$TOKEN"`, "scp -f $(env)", "scp -f `env`", "scp -f <(env)", "A=b scp -t .",
		"{env,/scp} -t .",
		"rsync -a . --server", "rsync --server -e env . .", "rsync --server -e./prog . .", "rsync --server --rsh=env . .",
		"rsync --server --daemon .", `rsync --server --r\sync-path env . .`,
		"git -c alias.x=y upload-pack .", "git log upload-pack", "git upload-pack", "git-upload-pack", "my-git-upload-pack .",
	} {
		if IsTransfer(command) {
			t.Errorf("%q is not a transfer", command)
		}
	}
}
