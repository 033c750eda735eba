package filetool

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http/httputil"
	"os"
	"syscall"

	"github.com/berth-ssh/berth/internal/redact"
)

// job is a request that is being served.
type job struct {
	Request
	place
	secrets *redact.Set
	// labels finds what stands in place of those secrets.
	labels *redact.Set
}

// Serve answers one request about the files in dir. It also returns the error that it has answered with.
func Serve(dir string, in io.Reader, out io.Writer) error {
	var j job
	decoder := json.NewDecoder(in)
	if err := decoder.Decode(&j.Request); err != nil {
		return err
	}
	secrets, labels := map[string]string{}, map[string]string{}
	for name, value := range j.Secrets {
		secrets[name], labels[name] = string(value), redact.Label(name)
	}
	j.secrets, j.labels = redact.New(secrets).ForFile(), redact.New(labels)

	var err error
	if j.place, err = locate(dir, j.Path, j.Confined); err != nil {
		return j.fail(out, err)
	}
	defer j.root.Close()
	if j.Op == Get {
		return j.get(out)
	}
	answer, err := j.do(httputil.NewChunkedReader(io.MultiReader(decoder.Buffered(), in)))
	if err != nil {
		return j.fail(out, err)
	}
	return encode(out, answer)
}

func (j *job) do(content io.Reader) (Answer, error) {
	switch j.Op {
	case Read:
		return j.read()
	case Write:
		return j.write(content)
	case Put:
		return j.store(content)
	case Edit:
		return j.edit()
	case List:
		return j.list()
	case Search:
		return j.search()
	}
	return Answer{}, errorf(Failed, "this workspace was started by a berth that cannot %s files; stop it with `berth workspace stop`, and try again", j.Op)
}

func (j *job) get(out io.Writer) error {
	file, info, err := j.open(j.name, os.O_RDONLY)
	if err != nil {
		return j.fail(out, err)
	}
	defer file.Close()
	if err := encode(out, Answer{Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(out, j.secrets.NewReader(file))
	return err
}

// fail answers with an error. It names the path as the user wrote it.
func (j *job) fail(out io.Writer, err error) error {
	failure := errorf(Failed, "%v", err)
	if worded, ok := errors.AsType[*Error](err); ok {
		failure = worded
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		failure.Message = errno.Error()
	}
	if errors.Is(err, fs.ErrNotExist) {
		failure.Reason = NotFound
	}
	failure = errorf(failure.Reason, "cannot %s %.200q: %s", j.Op, j.secrets.String(j.Path), j.secrets.String(failure.Message))
	return errors.Join(failure, encode(out, Answer{Error: failure}))
}
