package python

import "os"

// pipes is one side's ends of a process's standard streams.
type pipes struct{ requests, replies, printed *os.File }

func openPipes() (ours, theirs pipes, err error) {
	if theirs.requests, ours.requests, err = os.Pipe(); err == nil {
		ours.replies, theirs.replies, err = os.Pipe()
	}
	if err == nil {
		ours.printed, theirs.printed, err = os.Pipe()
	}
	if err != nil {
		ours.close()
		theirs.close()
		return pipes{}, pipes{}, errNoStart(err)
	}
	return ours, theirs, nil
}

func (p pipes) close() {
	for _, file := range []*os.File{p.requests, p.replies, p.printed} {
		_ = file.Close() // also safe for one that was never opened
	}
}
